// Change signals: when the page has finished reacting, and what it showed or refused meanwhile.

/** A frame that the browser throttles never comes. */
const FRAME_PATIENCE_MS = 60;
const MAX_QUIET_ROUNDS = 4;
const MAX_ANIMATION_MS = 600;
const HIDING = /visibility|display/i;
const MOVING = /opacity|transform|translate|scale|height|width/i;
/** As an arrow does when its section opens. */
const ONLY_TURNS = /^transform:(none|rotateZ?\([^)]*\))$/;
const LIVE_REGIONS = "[role=alert],[role=status],[role=log],[aria-live=polite],[aria-live=assertive],output";
const MAX_RECORDS = 40;
const MAX_FLASHES = 20;
const MAX_FLASH_CHARS = 400;

/** @type {Set<(records: MutationRecord[]) => void>} */
const listeners = new Set([noteMessages]);
const observer = new MutationObserver((records) => listeners.forEach((listener) => listener(records)));
lifetime.signal.addEventListener("abort", () => observer.disconnect());
/** @type {WeakSet<Node>} */
const watchedRoots = new WeakSet();

/** @param {Document | ShadowRoot} root */
function watchRoot(root) {
  if (watchedRoots.has(root)) return;
  watchedRoots.add(root);
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  const options = { capture: true, signal: lifetime.signal };
  EventTarget.prototype.addEventListener.call(root, "invalid", (event) => invalid.push(/** @type {any} */ (event.target)), options);
  for (const type of ["click", "keydown", "input"]) EventTarget.prototype.addEventListener.call(root, type, noteIntent, options);
}

/** @returns {Promise<void>} after the next frame, and the timers that were due by then */
function nextFrame() {
  return new Promise((resolve) => {
    const patience = setTimeout(resolve, FRAME_PATIENCE_MS);
    requestAnimationFrame(() => {
      clearTimeout(patience);
      setTimeout(resolve);
    });
  });
}

/**
 * Resolves at the next mutation, or after `ms`: not every change is one.
 * @param {number} ms
 * @returns {Promise<void>}
 */
function nextChange(ms) {
  return new Promise((resolve) => {
    const done = () => {
      listeners.delete(done);
      resolve(undefined);
    };
    listeners.add(done);
    setTimeout(done, ms);
  }).then(nextFrame);
}

/** Whether the page has changed, or a field has, since the host last asked. A new document counts. */
let reacted = true;
/** Whether the host has yet to look at this document. */
let isUnread = true;

/**
 * Waits until a frame passes in which nothing new changes. A clock or spinner changes the same node again.
 * A page that has not reacted at all gets a second frame, for what it put off by two.
 * @returns {Promise<boolean>} whether the page had reacted
 */
async function quiet() {
  /** @type {WeakSet<Node>} */
  const changed = new WeakSet();
  let news = false;
  /** @param {MutationRecord[]} records */
  const note = (records) => {
    for (const { target } of records.slice(0, MAX_RECORDS)) {
      news ||= !changed.has(target);
      changed.add(target);
    }
  };
  listeners.add(note);
  for (let round = 0; round < MAX_QUIET_ROUNDS; round++) {
    news = false;
    await nextFrame();
    const transitions = round < 2 ? Document.prototype.getAnimations.call(document).filter(mayReveal) : [];
    if (transitions.length) {
      const patience = new Promise((resolve) => setTimeout(resolve, MAX_ANIMATION_MS));
      await Promise.race([Promise.allSettled(transitions.map((each) => each.finished)), patience]);
    } else if (!news && (reacted || round > 0)) break;
  }
  listeners.delete(note);
  const answer = reacted;
  reacted = false;
  return answer;
}

/**
 * Whether the page may show something else once the animation has ended. A snapshot knows nothing of opacity or
 * position, but scripts wait for the end of a fade or a slide to add or remove things.
 * @param {Animation} animation
 */
function mayReveal(animation) {
  const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
  if (animation.playState !== "running" || !effect?.target || effect.pseudoElement) return false;
  if (!(Number(effect.getComputedTiming().endTime) <= MAX_ANIMATION_MS)) return false;
  const keyframes = effect.getKeyframes();
  const properties = keyframes.flatMap((frame) => Object.keys(frame).filter((name) => !ONLY_TURNS.test(`${name}:${frame[name]}`)));
  // The parts of a new page fade and slide in, and are all there already.
  if (isUnread) return properties.some((name) => HIDING.test(name)) || keyframes.at(-1)?.opacity === "0";
  if (!properties.some((name) => HIDING.test(name) || MOVING.test(name))) return false;
  // Ripples and hover effects of a control reveal nothing. A dialog often waits for its backdrop.
  if (matches(effect.target, CONTROLS)) return false;
  const { width, height } = boxOf(effect.target);
  return Boolean(textOf(effect.target)?.trim()) || width * height > (innerWidth * innerHeight) / 2;
}

/**
 * Text that was on screen since the host last asked, by the element that held it.
 * @type {Map<Element, string>}
 */
const flashes = new Map();
/** @type {Set<Element>} */
const unpainted = new Set();

/** @param {MutationRecord[]} records */
function noteMessages(records) {
  reacted = true;
  const wasIdle = !unpainted.size;
  for (const { target, type, addedNodes, removedNodes } of records.slice(0, MAX_RECORDS)) {
    const parent = isElement(target) ? target : parentNodeOf(target);
    const live = isElement(parent) && Element.prototype.closest.call(parent, LIVE_REGIONS);
    // What replaces something else is an update, such as a clock's, and not a message.
    const added = type === "childList" && !removedNodes.length && addedNodes.length <= 3 ? [...addedNodes] : [];
    for (const node of added) {
      const holder = isElement(node) ? node : parent;
      if (isElement(holder)) unpainted.add(holder);
    }
    const toggled = type === "attributes" && isElement(parent) && /toast|snack|notif|flash/i.test(`${attributeOf(parent, "class")}${attributeOf(parent, "id")}`);
    if (!added.length && (live || toggled)) unpainted.add(live || /** @type {Element} */ (parent));
  }
  if (wasIdle && unpainted.size) requestAnimationFrame(notePainted);
}

function notePainted() {
  for (const holder of [...unpainted].slice(0, MAX_FLASHES)) {
    const size = textOf(holder)?.length ?? 0;
    if (!size || size > MAX_FLASH_CHARS || !(holder instanceof HTMLElement) || !isShown(holder)) continue;
    const text = squeeze(holder.innerText);
    if (text && !holder.isContentEditable) flashes.set(holder, text);
  }
  unpainted.clear();
  for (const oldest of [...flashes.keys()].slice(0, -MAX_FLASHES)) flashes.delete(oldest);
}

/** @type {HTMLInputElement[]} */
let invalid = [];
let submitAttempted = false;
/** @type {Set<HTMLInputElement>} */
const passwordFields = new Set();

/** @param {Event} event */
function noteIntent(event) {
  const target = /** @type {Element} */ (event.target);
  if (!isElement(target)) return;
  if (event.type === "input") {
    reacted = true;
    if (matches(target, "input[type=password]")) passwordFields.add(/** @type {HTMLInputElement} */ (target));
    return;
  }
  if (event.type === "keydown" && Reflect.get(event, "key") !== "Enter") return;
  const control = /** @type {HTMLButtonElement | null} */ (Element.prototype.closest.call(target, "button,input"));
  if (!control?.form) return;
  submitAttempted = true;
  invalid = [];
  for (const input of selectAll(control.form, "input[type=password]")) passwordFields.add(/** @type {HTMLInputElement} */ (input));
}

/** What happened since the last call that a look at the page no longer shows. */
function news() {
  const gone = [...flashes].filter(([holder, text]) => {
    const now = isShown(holder) ? squeeze(/** @type {HTMLElement} */ (holder).innerText) : "";
    return now !== text && text.includes(now);
  });
  // The browser focuses the first invalid field when it refuses to submit; `checkValidity()` does not.
  const refused = submitAttempted && invalid.some((control) => control === focusedElement() || !isShown(control));
  const report = {
    flashes: [...new Set(gone.map(([, text]) => text))],
    invalid: (refused ? [...new Set(invalid)] : []).map((control) => ({ id: handle(control), message: control.validationMessage })),
    passwords: [...passwordFields, ...selectAll(document, "input[type=password]")].map((input) => Reflect.get(input, "value")),
  };
  flashes.clear();
  passwordFields.clear();
  invalid = [];
  submitAttempted = reacted = isUnread = false;
  return report;
}
