// What the style sheets could do to an element. Rules are indexed by the keys that they require, as engines do, so the
// answer is cheap and errs only towards "could". It spares most elements `getComputedStyle`, and tells which of them
// to look at again after a change elsewhere.

/**
 * What an element's own keys amount to.
 * @typedef {object} Traits
 * @property {number} bits of the rules that it could match wherever it is
 * @property {string} guards those of its keys that some rule requires of an ancestor, each followed by a newline
 */

/** A place in the tree, as far as rules can tell places apart. Elements in like places share one. */
class Scope {
  /** @type {Map<string, Scope>} by the guards of an element here */
  inner = new Map();
  /** @type {Map<string, number>} by tag */
  bits = new Map();

  /**
   * @param {Set<string>} ancestors
   * @param {Set<string>} parent
   */
  constructor(ancestors, parent) {
    this.ancestors = ancestors;
    this.parent = parent;
  }
}

class StyleIndex {
  /** Grows whenever any element may have come to look different. */
  version = 0;
  /** Some sheet is another origin's, so any rule may exist. */
  unreadable = false;
  outermost = new Scope(new Set(), new Set());
  /** @type {Map<string, number>} */
  #bitsByKey = new Map();
  /** @type {Map<string, Map<string, RuleSummary>>} rules such as `.menu > *`, whose key alone would match too much */
  #guarded = new Map();
  /** @type {Map<string, number>} the bits of those rules, by key */
  #guardedBits = new Map();
  /** @type {Set<string>} */
  #guards = new Set();
  /** @type {Map<string, Scope>} */
  #scopes = new Map();
  /** @type {Map<string, Traits>} by the whole `class` attribute */
  #classLists = new Map();
  /** @type {Map<string, Traits>} */
  #tags = new Map();
  /** @type {Map<string, Traits>} */
  #attributes = new Map();
  /** @type {Set<string>} */
  #hoverCursors = new Set();
  /** @type {Set<string>} */
  #names = new Set();
  /** @type {WeakMap<CSSStyleSheet, SheetSummary>} */
  #summaries = new WeakMap();
  /** @type {WeakMap<Document | ShadowRoot, string[]>} */
  #inForce = new WeakMap();

  /**
   * Takes in the root's sheets as they are now. Rules are never dropped, which errs on the safe side.
   * @param {Document | ShadowRoot} root
   */
  refresh(root) {
    const inForce = [];
    const sheets = [...ofRoot(root, "styleSheets"), ...adoptedSheets(root)];
    for (const sheet of sheets) {
      const summary = this.#summary(sheet);
      sheets.push(...summary.imports);
      if (summary.relevant) inForce.push(summary.relevant, summary.media.map((query) => query.matches).join());
    }
    const before = this.#inForce.get(root);
    if (before && !sameItems(before, inForce)) this.version++;
    this.#inForce.set(root, inForce);
  }

  /** @param {CSSStyleSheet} sheet */
  #summary(sheet) {
    const rules = rulesOf(sheet);
    const fingerprint = [sheet.disabled, sheet.media.mediaText, rules?.length, rules?.[0]];
    let summary = this.#summaries.get(sheet);
    if (summary && !summary.loading && sameItems(summary.fingerprint, fingerprint)) return summary;
    summary = {
      fingerprint,
      relevant: "",
      rules: [],
      names: [],
      hoverCursors: [],
      media: [],
      imports: [],
      loading: false,
    };
    if (sheet.media.mediaText) summary.media.push(matchMedia(sheet.media.mediaText));
    if (!rules) summary.relevant = `${sheet.href} ${sheet.disabled}`;
    else if (!sheet.disabled) summarizeRules(rules, [], 0, summary);
    this.#summaries.set(sheet, summary);
    this.unreadable ||= !rules;
    for (const name of summary.names) this.#names.add(name);
    for (const selector of summary.hoverCursors) this.#hoverCursors.add(selector);
    if (summary.rules.filter((rule) => this.#add(rule)).length > 0) {
      for (const cache of [this.#classLists, this.#tags, this.#attributes]) cache.clear();
      for (const scope of this.#scopes.values()) scope.bits.clear();
    }
    return summary;
  }

  /**
   * @param {RuleSummary} rule
   * @returns {boolean} whether it is new
   */
  #add(rule) {
    const { key, ancestors, parent, bits } = rule;
    if (ancestors.length === 0 || !/^[\w*]/.test(key)) {
      const known = this.#bitsByKey.get(key) ?? 0;
      this.#bitsByKey.set(key, known | bits);
      return (known | bits) !== known;
    }
    const alike = this.#guarded.get(key) ?? new Map();
    const { size } = alike;
    this.#guardedBits.set(key, (this.#guardedBits.get(key) ?? 0) | bits);
    this.#guarded.set(key, alike.set([bits, parent, ...ancestors].join(" "), rule));
    for (const guard of ancestors) this.#guards.add(guard);
    return alike.size > size;
  }

  /**
   * @param {Described} item
   * @returns {Traits}
   */
  traits({ element, tag, attributeNames }) {
    let { bits, guards } = this.#tags.get(tag) ?? this.#remember(this.#tags, tag, ["*", tag]);
    for (const name of attributeNames) {
      const named = this.#attributes.get(name) ?? this.#remember(this.#attributes, name, [`[${name}`]);
      bits |= named.bits;
      guards += named.guards;
      if (name === "class" || name === "id") {
        const value = dom.getAttribute(element, name);
        const valued =
          name === "id"
            ? this.#traitsOfKeys([`#${value}`])
            : (this.#classLists.get(value) ?? this.#remember(this.#classLists, value, classKeys(value)));
        bits |= valued.bits;
        guards += valued.guards;
      } else if (name === "style") {
        bits |= ANY_PROPERTY | (dom.getAttribute(element, name).includes("var(") ? Rule.ON_VARIABLE : 0);
      } else if (name === "hidden" || name === "popover") {
        bits |= ANY_PROPERTY | (name === "popover" ? Rule.ON_ANYTHING : 0);
      }
    }
    return { bits: this.unreadable ? bits | ANY_NEARBY_RULE : bits, guards };
  }

  /**
   * @param {Map<string, Traits>} cache
   * @param {string} subject
   * @param {string[]} keys
   */
  #remember(cache, subject, keys) {
    const traits = this.#traitsOfKeys(keys);
    cache.set(subject, traits);
    return traits;
  }

  /** @param {string[]} keys */
  #traitsOfKeys(keys) {
    const traits = { bits: 0, guards: "" };
    for (const key of keys.map((one) => one.toLowerCase())) {
      traits.bits |= this.#bitsByKey.get(key) ?? 0;
      if (CLICKABLE_KEY.test(key)) traits.bits |= CALLED_CLICKABLE;
      if (this.#guards.has(key)) traits.guards += `${key}\n`;
    }
    return traits;
  }

  /**
   * The bits of the guarded rules that an element could match in this place.
   * @param {Scope} scope
   * @param {string} tag
   */
  bitsIn(scope, tag) {
    let bits = scope.bits.get(tag);
    if (bits !== undefined) return bits;
    bits = 0;
    for (const key of ["*", tag.toLowerCase()]) {
      for (const rule of this.#guarded.get(key)?.values() ?? []) {
        const underParent = rule.parent === "*" || scope.parent.has(rule.parent);
        if (underParent && rule.ancestors.every((guard) => scope.ancestors.has(guard))) bits |= rule.bits;
      }
    }
    scope.bits.set(tag, bits);
    return bits;
  }

  /**
   * Which of `Rule.BEFORE` and `Rule.AFTER` an element could have, wherever it is.
   * @param {Described} item
   */
  couldGenerate(item) {
    const both = Rule.BEFORE | Rule.AFTER;
    // A name may reach into a shadow root whose sheets have not been read.
    if (dom.getRootNode(item.element) !== document || host.shadowRoot(item.element)) return both;
    const guarded = (this.#guardedBits.get("*") ?? 0) | (this.#guardedBits.get(item.tag.toLowerCase()) ?? 0);
    return (this.traits(item).bits | guarded | this.acrossShadow) & both;
  }

  /**
   * The place of an element's children.
   * @param {Scope} scope the element's own
   * @param {string} guards
   */
  inside(scope, guards) {
    let inner = scope.inner.get(guards);
    if (inner) return inner;
    const own = guards.split("\n").filter(Boolean);
    const ancestors = new Set([...scope.ancestors, ...own]);
    const identity = `${[...ancestors].sort()}>${own}`;
    inner = this.#scopes.get(identity) ?? new Scope(ancestors, own.includes(ANY_PARENT) ? ancestors : new Set(own));
    this.#scopes.set(identity, inner);
    scope.inner.set(guards, inner);
    return inner;
  }

  /**
   * Whether any rule could tell that an attribute has changed.
   * @param {string} name
   * @param {string} before
   * @param {string} after
   */
  notices(name, before, after) {
    if (this.unreadable) return name !== "style" || `${before}${after}`.includes("--");
    if (this.#names.has(name) || !/^(class|style|data-.*|aria-.*)$/.test(name)) return true;
    if (name !== "class") return false;
    const [old, now] = [wordSet(before.toLowerCase()), wordSet(after.toLowerCase())];
    const changed = [...old, ...now].filter((one) => old.has(one) !== now.has(one));
    return changed.some((one) => (one.match(NAME_PARTS) ?? []).every((part) => this.#names.has(part)));
  }

  get noticesEmpty() {
    return this.unreadable || this.#names.has("empty");
  }

  /** The bits of `:host` and `::slotted` rules, whose subjects have no key of their own. */
  get acrossShadow() {
    return this.#bitsByKey.get(":host") ?? 0;
  }

  /** @param {Element} element */
  pointsWhenHovered(element) {
    for (const selector of this.#hoverCursors) if (dom.matches(element, selector)) return true;
    return false;
  }
}

/** Scripts cannot see listeners, but these classes and attributes of common frameworks give them away. */
const CLICKABLE_KEY =
  /^\.(.*[-_])?(btn|button|clickable)$|^\[(on(click|dblclick|contextmenu|drop|(mouse|pointer)(down|up|over|enter))|.*[-:@]click(\..*)?|hx-(get|post|put|patch|delete)|data-(bs-)?(toggle|dismiss)|aria-(haspopup|pressed))$/;
/** A bit of `Traits` beside those of `Rule`. */
const CALLED_CLICKABLE = 1 << 15;

/** The guard of a slot: to rules, the parent of its children is some element further up. */
const ANY_PARENT = "::slot";

/** @param {string} list */
function classKeys(list) {
  return words(list).map((name) => `.${name}`);
}

const styles = new StyleIndex();
