// Access to the DOM. A page can shadow any member of a form or of the document (`<input name=firstChild>`), even in
// an isolated world, so members that apply to those are taken from the prototypes.

/** @type {PageHost} */
let host;

/**
 * @param {object} prototype
 * @param {string} name
 * @returns {(target: any, ...args: any[]) => any} the getter or method, as a function of its receiver
 */
function member(prototype, name) {
  const found = Object.getOwnPropertyDescriptor(prototype, name);
  return Function.prototype.call.bind(found?.get ?? found?.value);
}

const dom = {
  nodeType: member(Node.prototype, "nodeType"),
  parentNode: member(Node.prototype, "parentNode"),
  firstChild: member(Node.prototype, "firstChild"),
  nextSibling: member(Node.prototype, "nextSibling"),
  textContent: member(Node.prototype, "textContent"),
  isConnected: member(Node.prototype, "isConnected"),
  getRootNode: member(Node.prototype, "getRootNode"),
  localName: member(Element.prototype, "localName"),
  namespaceURI: member(Element.prototype, "namespaceURI"),
  firstElementChild: member(Element.prototype, "firstElementChild"),
  assignedSlot: member(Element.prototype, "assignedSlot"),
  getAttribute: member(Element.prototype, "getAttribute"),
  getAttributeNames: member(Element.prototype, "getAttributeNames"),
  checkVisibility: member(Element.prototype, "checkVisibility"),
  matches: member(Element.prototype, "matches"),
  querySelector: member(Element.prototype, "querySelector"),
  clientHeight: member(Element.prototype, "clientHeight"),
  clientWidth: member(Element.prototype, "clientWidth"),
  scrollHeight: member(Element.prototype, "scrollHeight"),
  scrollWidth: member(Element.prototype, "scrollWidth"),
  getBoundingClientRect: member(Element.prototype, "getBoundingClientRect"),
};

// In Firefox's sandbox, looking up a global or a style's property costs several times as much as the call.
const styleOf = getComputedStyle.bind(window);
/** @type {(style: CSSStyleDeclaration, property: string) => string} */
const valueOf = member(CSSStyleDeclaration.prototype, "getPropertyValue");

/**
 * A member that documents and shadow roots both have.
 * @param {Document | ShadowRoot} root
 * @param {string} name
 */
function ofRoot(root, name) {
  const value = Reflect.get(root === document ? Document.prototype : ShadowRoot.prototype, name, root);
  return typeof value === "function" ? value.bind(root) : value;
}

/** @param {string} list words with white space between them */
function words(list) {
  return list.split(/\s+/).filter(Boolean);
}

/** @param {string} list */
function wordSet(list) {
  return new Set(words(list));
}

/**
 * An element with what has been read of it, since each call into the DOM is dear.
 * @typedef {{element: Element, tag: string, attributeNames: string[], parent: Described | null}} Described
 */

/**
 * @param {Element} element
 * @returns {Described}
 */
function describe(element) {
  return { element, tag: dom.localName(element), attributeNames: dom.getAttributeNames(element), parent: null };
}

/**
 * @param {Described} item
 * @param {string} name
 */
function has(item, name) {
  return item.attributeNames.includes(name);
}

/**
 * @param {Described} item
 * @param {string} name
 * @returns {string} empty if it is absent
 */
function attribute(item, name) {
  return has(item, name) ? (dom.getAttribute(item.element, name) ?? "") : "";
}

/**
 * An attribute whose value is a keyword.
 * @param {Described} item
 * @param {string} name
 */
function keyword(item, name) {
  return attribute(item, name).trim().toLowerCase();
}

/**
 * The children as they are laid out, with shadow roots and slots in place. Text comes as strings.
 * @param {Described} item
 * @param {ShadowRoot | null} shadow
 * @returns {(string | Element)[]}
 */
function flatChildren({ element, tag }, shadow) {
  /** @type {(string | Element)[]} */
  const children = [];
  const assigned = tag === "slot" && element instanceof HTMLSlotElement ? element.assignedNodes() : undefined;
  if (assigned?.length) {
    for (const node of assigned) addChild(children, node);
  } else if (shadow || dom.firstElementChild(element)) {
    for (let node = dom.firstChild(shadow ?? element); node; node = dom.nextSibling(node)) addChild(children, node);
  } else {
    const text = dom.textContent(element);
    if (text) children.push(text);
  }
  return children;
}

/**
 * @param {(string | Element)[]} children
 * @param {Node} node
 */
function addChild(children, node) {
  const type = dom.nodeType(node);
  if (type === 1) children.push(/** @type {Element} */ (node));
  else if (type === 3 || type === 4) children.push(dom.textContent(node));
}

/**
 * The element itself, or the one that holds this text or shadow root.
 * @param {Node | null} node
 * @returns {Element | null}
 */
function elementAt(node) {
  if (!node) return null;
  const type = dom.nodeType(node);
  if (type === 1) return /** @type {Element} */ (node);
  return type === 11 ? (/** @type {ShadowRoot} */ (node).host ?? null) : elementAt(dom.parentNode(node));
}

/** @param {Element} element */
function parentOf(element) {
  return elementAt(dom.parentNode(element));
}

/** @param {string} text */
function collapse(text) {
  return text.replace(/\s+/g, " ");
}

/**
 * A name or a short value: on one line, without the private-use characters of icon fonts.
 * @param {string} text
 */
function tidy(text) {
  return collapse(text.replace(/[\ue000-\uf8ff\u00ad\u200b]/g, "")).trim();
}

const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/**
 * @param {unknown[]} first
 * @param {unknown[]} second
 */
function sameItems(first, second) {
  return first.length === second.length && first.every((item, index) => item === second[index]);
}
