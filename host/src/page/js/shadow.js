// The flat tree: shadow roots, open and closed, and slots. Only the protocol can find a closed root.

/** Up to this many unlikely hosts are checked at once; each costs the protocol about 30 µs. */
const MAX_UNLIKELY_SUSPECTS = 400;
/** The elements that a page can attach a shadow root to. */
const SHADOW_HOSTS = /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
let hasClosedRoots = false;
/** @type {WeakSet<Element>} */
const probed = new WeakSet();
/** @type {Set<Element>} */
const likelySuspects = new Set();
/** @type {Element[]} */
let otherSuspects = [];

/** @param {Element} host */
function shadowRootOf(host) {
  const root = openRootOf(host) ?? (hasClosedRoots ? closedRoots.get(host) : null);
  if (root) watchRoot(root);
  return root ?? null;
}

/**
 * @param {Element} host
 * @param {boolean} likely
 */
function suspect(host, likely) {
  if (likely) likelySuspects.add(host);
  else if (otherSuspects.length <= MAX_UNLIKELY_SUSPECTS && !probed.has(host)) otherSuspects.push(host);
}

function hasSuspects() {
  if (otherSuspects.length > MAX_UNLIKELY_SUSPECTS) otherSuspects = [];
  return likelySuspects.size + otherSuspects.length > 0;
}

function takeSuspects() {
  const taken = [...likelySuspects, ...otherSuspects].filter((host) => !closedRoots.has(host));
  for (const host of taken) probed.add(host);
  likelySuspects.clear();
  otherSuspects = [];
  return taken;
}

/**
 * Takes in nodes that the protocol named, and the closed roots that they are or lie in.
 * @param {(Node | null)[]} given
 * @returns {number[]} 0 for what is not an element
 */
function adopt(...given) {
  return given.map((node) => {
    // The protocol also names pseudo-elements.
    if (!(node instanceof Node)) return 0;
    const root = Node.prototype.getRootNode.call(node);
    // Reading `mode` of a root that the browser made, as for an input, crashes Chromium.
    if (root instanceof ShadowRoot && !openRootOf(root.host) && SHADOW_HOSTS.test(tagOf(root.host))) {
      closedRoots.set(root.host, root);
      hasClosedRoots = true;
    }
    return isElement(node) ? handle(node) : node === document ? firstHandle : 0;
  });
}

/**
 * The element and its ancestors as they are rendered: through slots and out of shadow roots.
 * @param {Element} start
 * @returns {Element[]}
 */
function lineage(start) {
  const chain = [];
  for (let /** @type {Element | null} */ at = start; at; at = renderedParent(at)) chain.push(at);
  return chain;
}

/**
 * @param {Element} child
 * @returns {Element | null}
 */
function renderedParent(child) {
  const parent = parentNodeOf(child);
  if (!isElement(parent)) return parent instanceof ShadowRoot ? parent.host : null;
  const closed = hasClosedRoots && closedRoots.get(parent);
  const slots = /** @type {HTMLSlotElement[]} */ (closed ? selectAll(closed, "slot") : []);
  return assignedSlotOf(child) ?? slots.find((slot) => slot.assignedElements().includes(child)) ?? parent;
}

/**
 * Follows `step` from the document into each shadow root, down to the innermost element.
 * @param {(root: Document | ShadowRoot) => Element | null} step
 */
function innermost(step) {
  let found = step(document);
  for (let root; found && (root = shadowRootOf(found)); ) {
    const inner = step(root);
    if (!inner || inner === found || Node.prototype.getRootNode.call(inner) !== root) break;
    found = inner;
  }
  return found;
}

function focusedElement() {
  return innermost((root) => Reflect.get(root === document ? Document.prototype : root, "activeElement", root));
}

/** @param {Element} target */
function isShown(target) {
  if (Element.prototype.checkVisibility.call(target, { visibilityProperty: true })) return true;
  // An element with `display: contents` has no box of its own.
  return getComputedStyle(target).display === "contents" && rectsOf(target).length > 0;
}

/**
 * The boxes that show an element: its own, or else those of its content.
 * @param {Element} target
 * @returns {DOMRect[]}
 */
function rectsOf(target) {
  /** @param {DOMRectList} list */
  const withArea = (list) => [...list].filter((rect) => rect.width > 0 && rect.height > 0);
  const own = withArea(Element.prototype.getClientRects.call(target));
  if (own.length) return own;
  const content = new Range();
  content.selectNodeContents(shadowRootOf(target) ?? target);
  return withArea(content.getClientRects());
}
