// Keeps the mirror up to date at a cost that follows the change. Mutations say which elements to read again; the
// style index says which others a mutation, the pointer or the focus may have restyled.

/** What has happened to an element. These bits continue those of `Rule`, whose `ON_` bits pass down to descendants. */
const Mark = {
  REREAD: 1 << 16,
  REBUILD: 1 << 17,
  /** Rules may now apply differently to its siblings and their descendants. */
  SIBLINGS: 1 << 18,
  SIBLINGS_POINTER: 1 << 19,
  /** The pointer or the focus has reached or left one of its children. */
  POINTER_BESIDE: 1 << 20,
  /** Its own style may differ, whatever the rules. */
  RESTYLED: 1 << 21,
  /** `ON_POINTER` holds for all below it. Otherwise it ends with the children of the element that the pointer met. */
  POINTER_ABOVE: 1 << 22,
};
const PASSED_DOWN =
  Rule.ON_ANCESTOR | Rule.ON_SIBLING | Rule.ON_POINTER | Rule.ON_VARIABLE | Rule.ON_ANYTHING | Mark.POINTER_BESIDE;
/** With more marks than this, reading the document afresh is as quick. */
const MARK_LIMIT = 5000;
/** Up to this many elements, all are checked each time, which also catches rules that a script edits in place. */
const SMALL_PAGE = 1500;
/** Up to this many scroll containers, all are measured each time; otherwise those around a change. */
const FEW_SCROLLERS = 100;
/** Attributes that matter to descendants only through style rules and `Mirror.context`. */
const LOCAL_ATTRIBUTE = /^(class|style|id|title|tabindex|value|href|data-.*|aria-.*)$/;

/**
 * What is checked on every element, whatever has happened, and the ancestors of the marked elements.
 * @typedef {{thorough: boolean, visibility: boolean, scrollers: boolean, toMarks: Set<Element>}} Sweep
 */

class Tracker {
  /** @type {Mirror | null} */
  root = null;
  /** @type {Set<Document | ShadowRoot>} */
  #roots = new Set();
  /** @type {Map<Element, number>} */
  #marks = new Map();
  #observer = new MutationObserver((records) => this.#note(records));
  #overwhelmed = false;
  #mutated = false;
  #relabelled = false;
  #environment = "";
  /** @type {Element[][]} the elements that are hovered, and those that hold the focus */
  #pointed = [[], []];
  /** @type {Element[]} */
  #animated = [];
  /** @type {Set<Element>} what changed in this pass, and all ancestors of that */
  #touched = new Set();
  /** @type {Mirror[]} elements whose name or state comes from others */
  #borrowers = [];

  constructor() {
    host.signal.addEventListener("abort", () => this.#observer.disconnect());
  }

  /** Reads the whole document. */
  read() {
    this.#note(this.#observer.takeRecords());
    this.#roots.clear();
    this.#watch(document);
    beginPass((root) => this.#watch(root));
    labelsByRoot.clear();
    pass.flattened = false;
    const top = ofRoot(document, "documentElement");
    this.root = top && new Mirror(top, null).build();
    this.#environment = environment();
    this.#markUnmutated();
    this.#reset();
  }

  /**
   * Brings the mirror up to date. False if the document has to be read afresh.
   * @param {boolean} thorough whether to check every element's look, and not only where something could have changed it
   */
  update(thorough) {
    this.#note(this.#observer.takeRecords());
    for (const root of this.#roots) {
      if (root === document || dom.isConnected(root)) styles.refresh(root);
      else this.#roots.delete(root);
    }
    if (!this.root || this.root.element !== ofRoot(document, "documentElement")) return false;
    if (this.#overwhelmed || (pass.flattened && this.#mutated) || this.#environment !== environment()) return false;

    beginPass((root) => this.#watch(root));
    this.#markUnmutated();
    /** @type {Set<Element>} */
    const toMarks = new Set();
    for (const [element, mark] of [...this.#marks]) {
      const parent = parentOf(element);
      if (parent && mark & Mark.SIBLINGS) this.#mark(parent, Rule.ON_SIBLING);
      if (parent && mark & Mark.SIBLINGS_POINTER) this.#mark(parent, Mark.POINTER_BESIDE | Rule.ON_VARIABLE);
      if (mark & (Mark.REREAD | Mark.REBUILD)) addWithAncestors(this.#touched, element);
      addWithAncestors(toMarks, element);
    }
    const visibility = this.root.size <= SMALL_PAGE || styles.unreadable;
    const scrollers = thorough || this.root.scrollers <= FEW_SCROLLERS;
    this.#visit(this.root, Rule.ON_ANYTHING, { thorough, visibility, scrollers, toMarks });
    this.#rename();
    this.#reset();
    return true;
  }

  #reset() {
    this.#marks.clear();
    this.#touched.clear();
    this.#borrowers = [];
    this.#overwhelmed = this.#mutated = this.#relabelled = false;
  }

  /** @param {Document | ShadowRoot} root */
  #watch(root) {
    if (this.#roots.has(root)) return;
    this.#roots.add(root);
    styles.refresh(root);
    animatedIn(root);
    const everything = { subtree: true, childList: true, characterData: true, attributeOldValue: true };
    this.#observer.observe(root, everything);
  }

  /**
   * @param {Element} element
   * @param {number} mark
   */
  #mark(element, mark) {
    if (this.#marks.size >= MARK_LIMIT) this.#overwhelmed = true;
    else this.#marks.set(element, (this.#marks.get(element) ?? 0) | mark);
  }

  /** @param {MutationRecord[]} records */
  #note(records) {
    for (const record of records) {
      const name = record.attributeName;
      const element = elementAt(record.target);
      if (!element) continue;
      if (name === "type" && record.oldValue?.toLowerCase() === "password" && element instanceof HTMLInputElement) {
        rememberPasswordField(element);
      }
      if (this.#overwhelmed) continue;
      const value = name && dom.getAttribute(element, name);
      if (name && value === record.oldValue) continue;
      this.#mutated = true;
      if (name) {
        this.#mark(element, (LOCAL_ATTRIBUTE.test(name) ? Mark.REREAD : Mark.REBUILD) | Rule.ON_VARIABLE);
        if (styles.notices(name, record.oldValue ?? "", value ?? ""))
          this.#mark(element, Rule.ON_ANCESTOR | Mark.SIBLINGS);
        if (name === "id" || name === "for") this.#relabel();
        continue;
      }
      // With no neighbours to the change, the element may have become `:empty` or ceased to be.
      const alone = !record.previousSibling && !record.nextSibling;
      this.#mark(element, Mark.REREAD | Rule.ON_SIBLING | (alone && styles.noticesEmpty ? Mark.SIBLINGS : 0));
      for (const node of record.addedNodes) {
        if (dom.nodeType(node) !== 1) continue;
        // It may have been changed while it was out of the document.
        this.#mark(/** @type {Element} */ (node), Mark.REBUILD);
        if (!this.#relabelled && holdsLabelOrControl(node)) this.#relabel();
      }
      for (const node of record.removedNodes) {
        if (!this.#relabelled && dom.nodeType(node) === 1 && holdsLabelOrControl(node)) this.#relabel();
      }
    }
  }

  #relabel() {
    this.#relabelled = true;
    labelsByRoot.clear();
  }

  /** Marks what the pointer, the focus and animations have reached since the last pass. */
  #markUnmutated() {
    const focused = focusChain();
    // In quirks mode a bare `:hover` matches only links.
    const pointed = [matchingInAllRoots(":is(:hover)"), focused];
    for (const [index, now] of pointed.entries()) {
      const before = this.#pointed[index];
      if (sameItems(before, now)) continue;
      const changed = [...now.filter((one) => !before.includes(one)), ...before.filter((one) => !now.includes(one))];
      for (const element of now === focused ? [...changed, now[0], before[0]] : changed) {
        if (element) this.#mark(element, Rule.ON_POINTER | Rule.ON_VARIABLE | Mark.SIBLINGS_POINTER);
      }
    }
    this.#pointed = pointed;

    const animated = [...this.#roots].flatMap(animatedIn);
    for (const element of [...this.#animated, ...animated]) this.#mark(element, Mark.RESTYLED);
    this.#animated = animated;
  }

  /**
   * @param {Mirror} item
   * @param {number} causes the `ON_` bits of what has happened above it
   * @param {Sweep} sweep
   * @returns {boolean} whether anything in it was read again
   */
  #visit(item, causes, sweep) {
    // It was built in this pass.
    if (item.readIn === pass.serial) return true;
    if (isUnaffected(item, causes, sweep)) return false;
    const mark = this.#marks.get(item.element) ?? 0;
    causes |= mark & PASSED_DOWN;
    const { mask } = item;
    if (causes & Rule.ON_ANCESTOR) item.place();
    const restyled =
      (mask | item.mask) & causes ||
      mark & Mark.RESTYLED ||
      (causes & Mark.POINTER_BESIDE && dependsOnPointerBeside(item.mask));
    let changed = Boolean(mark & (Mark.REREAD | Mark.REBUILD)) || (restyled ? looksDifferent(item) : false);
    changed ||= this.#differsUnmarked(item, sweep);
    if (changed) {
      reread(item, Boolean(mark & Mark.REBUILD), this.#marks);
      addWithAncestors(this.#touched, item.element);
    }
    if (mark & Rule.ON_POINTER && passesPointerDown(item)) causes |= Mark.POINTER_ABOVE;
    if (!(mark & Rule.ON_POINTER || causes & Mark.POINTER_ABOVE)) causes &= ~Rule.ON_POINTER;
    for (const child of item.children) {
      if (typeof child !== "string" && this.#visit(child, causes, sweep)) changed = true;
    }
    if (item.look & SCROLLS && (changed || sweep.scrollers) && item.scrollable !== item.currentlyScrollable()) {
      item.inspect();
      changed = true;
    }
    if (changed) item.finish();
    item.sumUp();
    if (isBorrower(item)) this.#borrowers.push(item);
    return changed;
  }

  /**
   * Changes that leave no trace.
   * @param {Mirror} item
   * @param {Sweep} sweep
   */
  #differsUnmarked(item, sweep) {
    const { element, tag, look } = item;
    if (FORM_CONTROLS.has(tag) && (look || item.isNode) && item.state !== controlState(item)) return true;
    if (tag === "slot" && look && this.#mutated) return true;
    if (sweep.thorough) {
      if (item.mayGainShadow) item.suspectShadow();
      return item.shadow !== item.currentShadow() || looksDifferent(item);
    }
    if (item.mayGainShadow && host.shadowRoot(element)) return true;
    if (!sweep.visibility || NEVER_RENDERED.has(tag) || tag === "option") return false;
    return dom.checkVisibility(element, WITH_VISIBILITY) !== Boolean(look & Look.VISIBLE) && looksDifferent(item);
  }

  /** Names and messages that are drawn from other elements follow those. */
  #rename() {
    if (this.#touched.size === 0) return;
    for (const item of this.#borrowers) {
      const stale = (/** @type {Element | null} */ source) =>
        !source || this.#touched.has(source) || !dom.isConnected(source);
      const isLabel = item.tag === "label";
      if (!this.#relabelled && !item.sources.some(stale) && !(isLabel && item.actionable)) continue;
      const before = factsOf(item);
      const wasUnsent = item.unsent;
      item.inspect();
      item.finish();
      if (factsOf(item) === before) item.unsent = wasUnsent;
      else for (let above = item.parent; above; above = above.parent) above.finish();
    }
  }
}

const LABEL_PARTIES = new Set([...LABELABLE, "label"]);

/** @param {Mirror} item */
function isBorrower(item) {
  return item.sources.length > 0 || LABEL_PARTIES.has(item.tag);
}

/**
 * The causes that could change the element itself. `ON_ANYTHING` is among the causes of every update.
 * @param {Mirror} item
 */
function reachOf(item) {
  const { mask, tag } = item;
  const leavesNoTrace = item.mayGainShadow || tag === "slot" || FORM_CONTROLS.has(tag) || isBorrower(item);
  return mask | (leavesNoTrace ? Rule.ON_ANYTHING : 0) | (dependsOnPointerBeside(mask) ? Mark.POINTER_BESIDE : 0);
}

/**
 * Whether an update has nothing to check in the element or below it. `toMarks` follows the DOM, so it leaves out the way
 * to a slot, which is always visited.
 * @param {Mirror} item
 * @param {number} causes
 * @param {Sweep} sweep
 */
function isUnaffected(item, causes, sweep) {
  if (sweep.thorough || sweep.visibility || (sweep.scrollers && item.scrollers > 0)) return false;
  return !(causes & (item.reach | Rule.ON_ANCESTOR)) && !sweep.toMarks.has(item.element);
}

/**
 * @param {Set<Element>} set
 * @param {Element | null} element
 */
function addWithAncestors(set, element) {
  for (; element && !set.has(element); element = parentOf(element)) set.add(element);
}

/**
 * The children of a shadow host, and those of a wrapper that has no mirror, are not its mirror's children.
 * @param {Mirror} item
 */
function passesPointerDown(item) {
  return item.ownBits & Rule.ASKS_POINTER || item.shadow || pass.flattened;
}

/** @param {number} mask */
function dependsOnPointerBeside(mask) {
  return mask & Rule.ON_POINTER && mask & Rule.ON_SIBLING && !styles.unreadable;
}

/** @param {(root: ShadowRoot) => void} onShadowRoot */
function beginPass(onShadowRoot) {
  pass.serial++;
  pass.elementsLeft = ELEMENT_LIMIT;
  pass.onShadowRoot = onShadowRoot;
}

/** What any element's look may depend on. */
function environment() {
  return [styles.version, innerWidth, innerHeight, ofRoot(document, "designMode")].join();
}

/** @param {Mirror} item */
function factsOf(item) {
  return [item.isNode, item.actionable, item.name, item.leafText, ...item.attributes].join("\n");
}

/** @param {Mirror} item */
function looksDifferent(item) {
  if (item.look !== item.currentLook()) return true;
  return item.before !== item.generated(Rule.BEFORE) || item.after !== item.generated(Rule.AFTER);
}

/**
 * Reads an element and its list of children again. Those that it had are kept, unless what they inherit has changed.
 * @param {Mirror} item
 * @param {boolean} rebuild
 * @param {Map<Element, number>} marks
 */
function reread(item, rebuild, marks) {
  const { look, context, role, shadow } = item;
  item.inspect();
  const same =
    !rebuild && item.look === look && item.context === context && item.role === role && item.shadow === shadow;
  /** @type {Map<Element, Mirror>} */
  const reusable = new Map();
  for (const child of same ? item.children : NONE) {
    if (typeof child !== "string" && !((marks.get(child.element) ?? 0) & Mark.REBUILD))
      reusable.set(child.element, child);
  }
  item.readChildren(reusable);
}

/** @param {Node} element */
function holdsLabelOrControl(element) {
  const selector = "label, input, select, textarea, button[id]";
  return dom.matches(element, selector) || dom.querySelector(element, selector) !== null;
}

/**
 * The matches of a selector that holds for all ancestors of what it matches, as `:hover` does.
 * @param {string} selector
 */
function matchingInAllRoots(selector) {
  /** @type {Element[]} */
  const found = [...ofRoot(document, "querySelectorAll")(selector)];
  for (const element of found) found.push(...(host.shadowRoot(element)?.querySelectorAll(selector) ?? NONE));
  return found;
}

/** The focused element, then its ancestors. */
function focusChain() {
  /** @type {Element | null} */
  let focused = ofRoot(document, "activeElement");
  for (let inner = focused; inner; inner = host.shadowRoot(inner)?.activeElement ?? null) focused = inner;
  const chain = [];
  for (; focused; focused = dom.assignedSlot(focused) ?? parentOf(focused)) chain.push(focused);
  return chain;
}
