// What the style sheets could do to an element. Rules are indexed by the class, id, attribute or tag that their
// subject must have, as engines do, so the answer is cheap and errs only towards "could". It spares most elements
// `getComputedStyle`, and tells which of them to look at again after a change elsewhere.

/** Bits of an element's `mask`: first what a rule sets, then what decides whether the rule applies. */
const Rule = {
  BOX: 1 << 0,
  CURSOR: 1 << 1,
  HOVER_CURSOR: 1 << 2,
  WHITE_SPACE: 1 << 3,
  OVERFLOW: 1 << 4,
  BEFORE: 1 << 5,
  AFTER: 1 << 6,
  VISIBILITY: 1 << 7,
  ON_ANCESTOR: 1 << 8,
  ON_SIBLING: 1 << 9,
  ON_POINTER: 1 << 10,
  ON_ANYTHING: 1 << 11,
};
const ANY_PROPERTY = Rule.BOX | Rule.CURSOR | Rule.WHITE_SPACE | Rule.OVERFLOW;
const ANY_NEARBY_RULE = ANY_PROPERTY | Rule.BEFORE | Rule.AFTER | Rule.ON_ANCESTOR | Rule.ON_SIBLING | Rule.ON_POINTER;

/** @type {Map<string, number>} */
const PROPERTY_BITS = new Map([
  ["all", ANY_PROPERTY],
  ["display", Rule.BOX],
  ["content-visibility", Rule.BOX],
  ["position", Rule.BOX],
  ["float", Rule.BOX],
  ["visibility", Rule.VISIBILITY],
  ["cursor", Rule.CURSOR],
  ["white-space", Rule.WHITE_SPACE],
  ["white-space-collapse", Rule.WHITE_SPACE],
  ["overflow", Rule.OVERFLOW],
  ["overflow-x", Rule.OVERFLOW],
  ["overflow-y", Rule.OVERFLOW],
  ["content", Rule.BEFORE | Rule.AFTER],
]);
const DECLARATION = new RegExp(`(?:^|; )(${[...PROPERTY_BITS.keys()].join("|")}): ([^;]*)`, "g");
const ATTRIBUTE_PSEUDO_CLASSES = wordSet(`not is where root scope host link visited any-link lang dir disabled enabled
  required optional read-only read-write before after`);

/**
 * @typedef {object} SheetSummary
 * @property {unknown[]} fingerprint differs once rules were added, removed or switched off
 * @property {string} relevant the rules that matter to a snapshot
 * @property {[string, number][]} keys
 * @property {string[]} hoverCursors selectors of what takes a pointer cursor once it is hovered
 * @property {MediaQueryList[]} media
 * @property {CSSStyleSheet[]} imports
 * @property {boolean} unreadable
 */

class StyleIndex {
  /** Grows whenever any element may have come to look different. */
  version = 0;
  /** Some sheet is another origin's, so any rule may exist. */
  unreadable = false;
  /** @type {Map<string, number>} */
  #keys = new Map();
  /** @type {Map<string, number>} by the whole `class` attribute */
  #classLists = new Map();
  /** @type {Map<string, number>} */
  #tags = new Map();
  /** @type {Map<string, number>} */
  #attributes = new Map();
  /** @type {Set<string>} */
  #hoverCursors = new Set();
  /** @type {WeakMap<CSSStyleSheet, SheetSummary>} */
  #summaries = new WeakMap();
  /** @type {WeakMap<Document | ShadowRoot, string[]>} */
  #inForce = new WeakMap();

  /**
   * Takes in the root's sheets as they are now. Keys are never dropped, which errs on the safe side.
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
    const pending = this.#summaries.get(sheet)?.relevant.includes("@pending") ? {} : null;
    const fingerprint = [sheet.disabled, sheet.media.mediaText, rules?.length, rules?.[0], pending];
    let summary = this.#summaries.get(sheet);
    if (summary && sameItems(summary.fingerprint, fingerprint)) return summary;
    summary = { fingerprint, relevant: "", keys: [], hoverCursors: [], media: [], imports: [], unreadable: !rules };
    if (sheet.media.mediaText) summary.media.push(matchMedia(sheet.media.mediaText));
    if (!rules) summary.relevant = sheet.href ?? "";
    else if (!sheet.disabled) summarizeRules(rules, [], 0, summary);
    this.#summaries.set(sheet, summary);
    this.unreadable ||= summary.unreadable;
    for (const selector of summary.hoverCursors) this.#hoverCursors.add(selector);
    for (const [key, bits] of summary.keys) this.#add(key, bits);
    return summary;
  }

  /**
   * @param {string} key
   * @param {number} bits
   */
  #add(key, bits) {
    const known = this.#keys.get(key) ?? 0;
    if ((known | bits) === known) return;
    this.#keys.set(key, known | bits);
    for (const cache of [this.#classLists, this.#tags, this.#attributes]) cache.clear();
  }

  /** @param {Described} item */
  mask(item) {
    let mask = this.#tags.get(item.tag) ?? this.#remember(this.#tags, item.tag, ["*", item.tag]);
    for (const name of item.attributeNames) {
      mask |= this.#attributes.get(name) ?? this.#remember(this.#attributes, name, [`[${name}`]);
      if (name === "class") {
        const list = dom.getAttribute(item.element, name);
        mask |= this.#classLists.get(list) ?? this.#remember(this.#classLists, list, classKeys(list));
      } else if (name === "id") {
        mask |= this.#keys.get(`#${dom.getAttribute(item.element, name).toLowerCase()}`) ?? 0;
      } else if (name === "style") {
        mask |= ANY_PROPERTY | (dom.getAttribute(item.element, name).includes("var(") ? Rule.ON_ANCESTOR : 0);
      } else if (name === "hidden" || name === "popover") {
        mask |= ANY_PROPERTY | (name === "popover" ? Rule.ON_ANYTHING : 0);
      }
    }
    return this.unreadable ? mask | ANY_NEARBY_RULE : mask;
  }

  /**
   * @param {Map<string, number>} cache
   * @param {string} subject
   * @param {string[]} keys
   */
  #remember(cache, subject, keys) {
    const bits = keys.reduce((all, key) => all | (this.#keys.get(key.toLowerCase()) ?? 0), 0);
    cache.set(subject, bits);
    return bits;
  }

  /** The bits of `:host` and `::slotted` rules, whose subjects have no key of their own. */
  get acrossShadow() {
    return this.#keys.get(":host") ?? 0;
  }

  /** @param {Element} element */
  pointsWhenHovered(element) {
    for (const selector of this.#hoverCursors) if (dom.matches(element, selector)) return true;
    return false;
  }
}

/** @param {string} list */
function classKeys(list) {
  return words(list).map((name) => `.${name}`);
}

/**
 * @param {unknown[]} first
 * @param {unknown[]} second
 */
function sameItems(first, second) {
  return first.length === second.length && first.every((item, index) => item === second[index]);
}

/**
 * @param {Document | ShadowRoot} root
 * @returns {CSSStyleSheet[]}
 */
function adoptedSheets(root) {
  return Array.prototype.slice.call(ofRoot(root, "adoptedStyleSheets"));
}

/** @param {CSSStyleSheet} sheet */
function rulesOf(sheet) {
  try {
    return sheet.cssRules;
  } catch {
    return null;
  }
}

/**
 * @param {CSSRuleList} rules
 * @param {string[]} parents the selectors of the rule that these are nested in
 * @param {number} condition what the enclosing at-rules depend on
 * @param {SheetSummary} summary
 */
function summarizeRules(rules, parents, condition, summary) {
  for (let index = 0, count = rules.length; index < count; index++) {
    const rule = /** @type {any} */ (rules[index]);
    const { style, cssRules: nested } = rule;
    const declarations = style ? [...style.cssText.matchAll(DECLARATION)] : [];
    if (declarations.length === 0 && !nested?.length) {
      if (rule instanceof CSSImportRule) {
        if (rule.styleSheet) summary.imports.push(rule.styleSheet);
        else summary.relevant += "@pending";
      }
      continue;
    }
    const selectors = rule.selectorText ? nest(splitSelectors(rule.selectorText), parents) : parents;
    if (declarations.length > 0) for (const one of selectors) summarizeRule(one, declarations, condition, summary);
    if (!nested?.length) continue;
    const [before, isMedia] = [summary.keys.length, rule instanceof CSSMediaRule];
    const isStatic = style || isMedia || rule instanceof CSSSupportsRule || rule instanceof CSSLayerBlockRule;
    summarizeRules(nested, selectors, isStatic ? condition : Rule.ON_ANYTHING, summary);
    if (isMedia && summary.keys.length > before) summary.media.push(matchMedia(rule.conditionText));
  }
}

/**
 * @param {string} selector one complex selector
 * @param {RegExpMatchArray[]} declarations
 * @param {number} condition
 * @param {SheetSummary} summary
 */
function summarizeRule(selector, declarations, condition, summary) {
  const syntax = withoutLiterals(selector);
  const pseudoElement = /::([\w-]+)/.exec(syntax)?.[1];
  const generated = pseudoElement === "before" ? Rule.BEFORE : pseudoElement === "after" ? Rule.AFTER : 0;
  if (pseudoElement && !generated && !["part", "slotted", "details-content"].includes(pseudoElement)) return;

  let bits = 0;
  let relevant = "";
  for (const [text, property, value] of declarations) {
    const sets = PROPERTY_BITS.get(property) ?? 0;
    if (generated ? !/^(content|display|visibility)$/.test(property) : property === "content") continue;
    if (!generated) bits |= sets;
    else if (property === "content" && !/^(""|none|normal)( |$)(?!\/)/.test(value)) bits |= generated;
    if (value.includes("var(")) bits |= Rule.ON_ANCESTOR | Rule.ON_POINTER;
    if (property === "cursor" && value.startsWith("pointer") && /^[^(]*:hover$/.test(syntax)) {
      bits |= Rule.HOVER_CURSOR;
      const resting = selector.replace(/:hover$/, ":is(*)");
      if (CSS.supports(`selector(${resting})`)) summary.hoverCursors.push(resting);
    }
    relevant += text;
  }
  if (!relevant) return;
  summary.relevant += selector + relevant;
  summary.keys.push([subjectKey(selector, syntax), bits | condition | dependencies(syntax)]);
}

/** @param {string} syntax */
function dependencies(syntax) {
  let bits = /[ >+~]|:(host|lang|dir|disabled|enabled)|::(part|slotted|details)/.test(syntax) ? Rule.ON_ANCESTOR : 0;
  if (/[+~]/.test(syntax)) bits |= Rule.ON_SIBLING;
  for (const [, name] of syntax.matchAll(/(?<!:):([\w-]+)/g)) {
    if (/^(hover|active|focus)/.test(name)) bits |= Rule.ON_POINTER;
    else if (/^(nth|first|last|only|empty)/.test(name)) bits |= Rule.ON_SIBLING;
    else if (!ATTRIBUTE_PSEUDO_CLASSES.has(name)) bits |= Rule.ON_ANYTHING;
  }
  return bits;
}

/**
 * The selector with its escapes and the insides of its brackets blanked, so that what is left is syntax.
 * @param {string} selector
 */
function withoutLiterals(selector) {
  /** @param {string} text */
  const blank = (text) => "_".repeat(text.length);
  return selector
    .replace(/\\(?:[\da-f]{1,6} ?|.)|"(?:[^"\\]|\\.)*"/gi, blank)
    .replace(/(?<=\[[\w-]+)[^\w\]-][^\]]*/g, (rest) => "=".repeat(rest.length));
}

/** @param {string} syntax */
function withoutArguments(syntax) {
  let depth = 0;
  return syntax.replace(/[()]|[^()]+/g, (part) => {
    if (part === "(") depth++;
    const kept = depth > 0 ? "(".repeat(part.length) : part;
    if (part === ")") depth--;
    return kept;
  });
}

/** @param {string} list */
function splitSelectors(list) {
  if (!list.includes(",")) return [list];
  const parts = withoutArguments(withoutLiterals(list)).matchAll(/[^,]+/g);
  return Array.from(parts, (part) => list.slice(part.index, part.index + part[0].length).trim());
}

/**
 * @param {string[]} selectors
 * @param {string[]} parents
 */
function nest(selectors, parents) {
  if (parents.length === 0) return selectors;
  // Writing out every combination would grow without bound.
  const outer = parents.length * selectors.length > 64 ? [`:is(${parents.join()})`] : parents;
  return selectors.flatMap((selector) => outer.map((parent) => selector.replace(/(?<!\\)&/g, () => parent)));
}

/**
 * Something that every element matched by the selector has: `.class`, `#id`, `[attribute`, a tag, or else `*`.
 * @param {string} selector
 * @param {string} syntax
 */
function subjectKey(selector, syntax) {
  const outer = withoutArguments(syntax);
  const start = outer.search(/[^ >+~]*$/);
  const subject = outer.slice(start);
  if (subject.includes("::part")) return "[part";
  if (/^:host|::slotted/.test(subject)) return ":host";
  if (subject.includes("::details-content")) return "details";
  const found = /[.#][^.#:[(]+/.exec(subject) ?? /\[[\w-]+(?=[=\]])/.exec(subject) ?? /^[\w-]+(?![\w|-])/.exec(subject);
  if (!found) return "*";
  return unescapeCss(selector.slice(start + found.index, start + found.index + found[0].length)).toLowerCase();
}

/** @param {string} text */
function unescapeCss(text) {
  return text.replace(/\\(?:([\da-f]{1,6}) ?|(.))/gi, (_, hex, plain) => {
    return plain ?? String.fromCodePoint(Number.parseInt(hex, 16));
  });
}

const styles = new StyleIndex();
