// The runtime: what the host keeps in the isolated world of each document. The files of this folder are joined
// into one function, which ends by calling `install`. This one holds node handles and the way in.

/**
 * A property as the prototype defines it. Named children of a form or document hide the real ones.
 * @template {object} T
 * @template {keyof T} K
 * @param {{prototype: T}} type
 * @param {K} key
 * @returns {(node: T) => T[K]}
 */
function getter(type, key) {
  const get = /** @type {() => T[K]} */ (Object.getOwnPropertyDescriptor(type.prototype, key)?.get);
  return (node) => get.call(node);
}

const parentNodeOf = getter(Node, "parentNode");
const isConnected = getter(Node, "isConnected");
const textOf = getter(Node, "textContent");
const nodeTypeOf = getter(Node, "nodeType");
const tagOf = getter(Element, "localName");
const childrenOf = getter(Element, "children");
const openRootOf = getter(Element, "shadowRoot");
const assignedSlotOf = getter(Element, "assignedSlot");
const rootElementOf = getter(Document, "documentElement");

/** @type {(element: Element, selector: string) => boolean} */
const matches = (element, selector) => Element.prototype.matches.call(element, selector);
/** @type {(element: Element, name: string) => string | null} */
const attributeOf = (element, name) => Element.prototype.getAttribute.call(element, name);
/** @type {(element: Element) => DOMRect} */
const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);
/**
 * @param {Node | null} node
 * @returns {node is Element}
 */
const isElement = (node) => node !== null && nodeTypeOf(node) === Node.ELEMENT_NODE;
/** @type {(text: string | null) => string} */
const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();

/**
 * @param {Document | DocumentFragment | Element} scope
 * @param {string} selector
 * @returns {Element[]}
 */
function selectAll(scope, selector) {
  const type = scope === document ? Document : isElement(scope) ? Element : DocumentFragment;
  return [...type.prototype.querySelectorAll.call(scope, selector)];
}

/** An error that the host reports under one of its own kinds. */
class Failure extends Error {
  /**
   * @param {string} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** Ends when another runtime takes this document over. */
const lifetime = new AbortController();

/** The id of the document. Its elements follow it. */
let firstHandle = 0;
/** @type {WeakMap<Node, number>} */
const handles = new WeakMap();
/**
 * Strong, since a WeakRef for each element doubles the cost of a walk. `releaseRemoved` keeps it from growing.
 * @type {Map<number, Element | Document>}
 */
const nodes = new Map();
/** @type {Map<number, WeakRef<Element | Document>>} Those that have left the page, which may put them back. */
const removedNodes = new Map();
let handlesGiven = 0;
/** Each call pays for checking this many nodes, so a large page is swept seldom. */
const SWEEP_PER_CALL = 50;
let sweepCredit = 0;
let sizeAfterSweep = 0;

/** @param {Element | Document} node */
function handle(node) {
  let id = handles.get(node);
  if (id === undefined) {
    id = firstHandle + handlesGiven++;
    handles.set(node, id);
  }
  nodes.set(id, node);
  return id;
}

function releaseRemoved() {
  sweepCredit += SWEEP_PER_CALL;
  if (sweepCredit < nodes.size + removedNodes.size && nodes.size < sizeAfterSweep * 2 + 20_000) return;
  for (const [id, node] of removedNodes) if (!node.deref()) removedNodes.delete(id);
  for (const [id, node] of nodes) {
    if (isConnected(node)) continue;
    nodes.delete(id);
    removedNodes.set(id, new WeakRef(node));
  }
  [sweepCredit, sizeAfterSweep] = [0, nodes.size];
}

/**
 * @param {number} id
 * @returns {Element | undefined} the root element for the id of the document
 */
function findElement(id) {
  const node = id === firstHandle ? rootElementOf(document) : (nodes.get(id) ?? removedNodes.get(id)?.deref());
  return node && isElement(node) && isConnected(node) ? node : undefined;
}

/** @param {number} id */
function element(id) {
  const found = findElement(id);
  if (!found) throw new Failure("NodeGone", "the element has left the page; look at the page again");
  return found;
}

/** @type {Map<string, Record<string, (...args: unknown[]) => unknown>>} */
const libraries = new Map();
/** @type {Map<string, () => (page: PageHost) => any>} Libraries that have arrived. None runs before it is called. */
const sources = new Map();

/**
 * @param {number} documentId
 * @param {Record<string, (...args: any[]) => unknown>} commands
 */
function install(documentId, commands) {
  const key = Symbol.for("browser-control");
  Reflect.get(globalThis, key)?.end();
  firstHandle = documentId;
  handle(document);
  /** @type {PageHost} */
  const host = {
    handle,
    element,
    shadowRoot: shadowRootOf,
    suspect,
    nextFrame,
    failure: (kind, message) => new Failure(kind, message),
    signal: lifetime.signal,
  };
  /** @param {string} name */
  const libraryNamed = (name) => {
    if (!libraries.has(name)) libraries.set(name, sources.get(name)?.()(host));
    return libraries.get(name);
  };
  Reflect.set(globalThis, key, {
    id: `${documentId}`,
    end: () => lifetime.abort(),
    /** @type {(name: string, source: () => (page: PageHost) => any) => void} */
    load: (name, source) => void sources.set(name, source),
    /** @type {(name: string, json: string) => unknown} */
    pick: (name, json) =>
      /** @type {Element[]} */ (commands[name](...JSON.parse(json))).map((found) => [
        found,
        matches(found, "iframe,frame,object") ? /** @type {HTMLIFrameElement} */ (found).contentWindow : null,
      ]),
    /**
     * The answer starts with "=" for a result, "+" for one that met possible closed shadow roots, "!" for a failure.
     * @type {(library: string, name: string, json: string, given: unknown[]) => Promise<string>}
     */
    call: async (library, name, json, given) => {
      try {
        // Not sooner: the runtime may arrive while the document is being parsed, which is no change to report.
        watchRoot(document);
        const run = (library ? libraryNamed(library) : commands)?.[name];
        if (typeof run !== "function") throw new TypeError(`the library has no function ${name}`);
        const result = await run(...JSON.parse(json), ...given);
        releaseRemoved();
        const text = library && typeof result === "string" ? result : JSON.stringify(result ?? null);
        return (hasSuspects() ? "+" : "=") + text;
      } catch (error) {
        const failure = error instanceof Failure ? error : new Failure("ScriptError", `${error}`);
        return `!${JSON.stringify({ kind: failure.kind, message: failure.message })}`;
      }
    },
  });
}
