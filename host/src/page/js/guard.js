// Confirms at event time that a press lands on its target, and swallows one that does not.

const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];
/** A guard that the host never collects, say because a dialog opened, must not swallow a person's clicks. */
const GUARD_LIFETIME_MS = 3000;

/** @type {{id: number, verdict: "unseen" | "hit" | "missed", stop: AbortController} | null} */
let guard = null;

/** @param {number} id the target; for a parent document it is the frame, so that any press seen there is a miss */
function arm(id) {
  guard?.stop.abort();
  const target = element(id);
  const armed = (guard = { id, verdict: /** @type {"unseen" | "hit" | "missed"} */ ("unseen"), stop: new AbortController() });
  const expires = performance.now() + GUARD_LIFETIME_MS;
  const isFrame = matches(target, "iframe,frame");
  /** @type {DOMRect | null} */
  let pressedBox = null;

  /** @param {MouseEvent} event */
  const landsOnTarget = (event) => {
    const first = /** @type {Element} */ (event.composedPath()[0]);
    // The path stops at the host of a closed root.
    const hit = closedRoots.has(first) ? elementAt({ x: event.clientX, y: event.clientY }) : first;
    return !isFrame && isElement(hit) && reach(target, hit) > 0;
  };
  /** @param {Event} event */
  const check = (event) => {
    if (!event.isTrusted || event.timeStamp > expires) return;
    const mouse = /** @type {MouseEvent} */ (event);
    if (armed.verdict === "unseen") {
      armed.verdict = landsOnTarget(mouse) ? "hit" : "missed";
      pressedBox = boxOf(target);
    } else if (event.type === "pointerup" && pressedBox) {
      // A target that moves away under the held button gets no click. One that a menu now covers has had its effect.
      const box = boxOf(target);
      const moved = box.width > 0 && (box.x !== pressedBox.x || box.y !== pressedBox.y);
      const captured = lineage(target).some((ancestor) => ancestor.hasPointerCapture(Reflect.get(event, "pointerId")));
      if (moved && !captured && !landsOnTarget(mouse)) armed.verdict = "missed";
      pressedBox = null;
    }
    if (armed.verdict !== "missed") return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of PRESS_EVENTS) addEventListener(type, check, { capture: true, signal: armed.stop.signal });
}

function disarm() {
  if (!guard) return "unseen";
  const { id, verdict, stop } = guard;
  stop.abort();
  guard = null;
  // A page can stop events before they get to us, but it cannot fake `:hover`.
  const target = findElement(id);
  return verdict === "unseen" && target && !matches(target, "iframe,frame") && isHovered(id) ? "hit" : verdict;
}
