// Reads style sheets: which rules matter to a snapshot, what each sets, and what an element must have to match it.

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
  ON_VARIABLE: 1 << 11,
  ON_ANYTHING: 1 << 12,
  /** A rule for something further down than its children asks whether this element has the pointer or the focus. */
  ASKS_POINTER: 1 << 13,
};
const ANY_PROPERTY = Rule.BOX | Rule.CURSOR | Rule.WHITE_SPACE | Rule.OVERFLOW | Rule.VISIBILITY;
const ANY_NEARBY_RULE =
  ANY_PROPERTY | Rule.BEFORE | Rule.AFTER | Rule.ON_ANCESTOR | Rule.ON_SIBLING | Rule.ON_POINTER | Rule.ASKS_POINTER;

/** @type {Map<string, number>} */
const PROPERTY_BITS = new Map([
  ["all", ANY_PROPERTY],
  ["display", Rule.BOX],
  ["content-visibility", Rule.BOX | Rule.VISIBILITY],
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
const PROPERTIES = [...PROPERTY_BITS.keys()].join("|");
const DECLARATION = new RegExp(`(?:^|; )(${PROPERTIES}): ([^;]*)`, "g");
const MAY_MATTER = new RegExp(`^@import|(?:^|\\s)(?:${PROPERTIES}): `);
const POINTER_PSEUDO_CLASS = /:(hover|active|focus)/;
const NAME_PARTS = /[\w-]+/g;
const ATTRIBUTE_PSEUDO_CLASSES = wordSet(`not is where root scope host link visited any-link lang dir disabled enabled
  required optional read-only read-write before after`);

/**
 * A key is something that an element has: `.class`, `#id`, `[attribute`, its tag, or `*`.
 * @typedef {object} RuleSummary
 * @property {string} key of its subject
 * @property {string[]} ancestors keys that the subject's ancestors must have
 * @property {string} parent the key that its parent must have, or `*`
 * @property {number} bits
 */

/**
 * @typedef {object} SheetSummary
 * @property {unknown[]} fingerprint differs once rules were added, removed or switched off
 * @property {string} relevant the rules that matter to a snapshot
 * @property {RuleSummary[]} rules
 * @property {string[]} names the words in their selectors
 * @property {string[]} hoverCursors selectors of what takes a pointer cursor once it is hovered
 * @property {MediaQueryList[]} media
 * @property {CSSStyleSheet[]} imports
 * @property {boolean} loading an import is still to come
 */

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
    // Most rules end here, and a rule's text costs less to get than its parts.
    if (!MAY_MATTER.test(rule.cssText)) continue;
    const { style, cssRules: nested } = rule;
    const declarations = style ? [...style.cssText.matchAll(DECLARATION)] : [];
    if (declarations.length === 0 && !nested?.length) {
      if (rule instanceof CSSImportRule) {
        if (rule.styleSheet) summary.imports.push(rule.styleSheet);
        else summary.loading = true;
      }
      continue;
    }
    const selectors = rule.selectorText ? nest(splitSelectors(rule.selectorText), parents) : parents;
    if (declarations.length > 0) for (const one of selectors) summarizeRule(one, declarations, condition, summary);
    if (!nested?.length) continue;
    const [before, isMedia] = [summary.rules.length, rule instanceof CSSMediaRule];
    const isStatic = style || isMedia || rule instanceof CSSSupportsRule || rule instanceof CSSLayerBlockRule;
    summarizeRules(nested, selectors, isStatic ? condition : Rule.ON_ANYTHING, summary);
    if (isMedia && summary.rules.length > before) summary.media.push(matchMedia(rule.conditionText));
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
  if (pseudoElement && !generated && !["part", "slotted"].includes(pseudoElement)) return;

  let bits = 0;
  let relevant = "";
  for (const [text, property, value] of declarations) {
    const sets = PROPERTY_BITS.get(property) ?? 0;
    if (generated ? !/^(content|display|visibility)$/.test(property) : property === "content") continue;
    if (!generated) bits |= sets;
    else if (property === "content" && !/^(""|none|normal)( |$)(?!\/)/.test(value)) bits |= generated;
    if (value.includes("var(") || value.includes("attr(")) bits |= Rule.ON_VARIABLE;
    if (property === "cursor" && value.startsWith("pointer") && /^[^(]*:hover$/.test(syntax)) {
      bits |= Rule.HOVER_CURSOR;
      const resting = selector.replace(/:hover$/, ":is(*)");
      if (CSS.supports(`selector(${resting})`)) summary.hoverCursors.push(resting);
    }
    relevant += text;
  }
  if (!relevant) return;
  summary.relevant += selector + relevant;
  summary.names.push(...(unescapeCss(selector).toLowerCase().match(NAME_PARTS) ?? []));
  const compounds = compoundsOf(selector, syntax);
  for (const key of pointerKeys(compounds)) summary.rules.push({ key, ancestors: [], parent: "*", bits: Rule.ASKS_POINTER });
  summary.rules.push({ ...requirements(compounds), bits: bits | condition | dependencies(syntax) });
}

/** @param {string} syntax */
function dependencies(syntax) {
  let bits = /[ >+~]|:(host|lang|dir|disabled|enabled)|::(part|slotted)/.test(syntax) ? Rule.ON_ANCESTOR : 0;
  if (/[+~]/.test(syntax)) bits |= Rule.ON_SIBLING;
  for (const [pseudoClass, name] of syntax.matchAll(/(?<!:):([\w-]+)/g)) {
    if (POINTER_PSEUDO_CLASS.test(pseudoClass)) bits |= Rule.ON_POINTER;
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
 * The part of a selector that is about one element, with the combinator after it.
 * @typedef {{key: string, syntax: string, combinator: string}} Compound
 */

/**
 * @param {string} selector
 * @param {string} syntax
 * @returns {Compound[]}
 */
function compoundsOf(selector, syntax) {
  return Array.from(withoutArguments(syntax).matchAll(/([^ >+~]+)([ >+~]*)/g), (found) => ({
    key: compoundKey(selector.slice(found.index), found[1]),
    syntax: syntax.slice(found.index, found.index + found[1].length),
    combinator: found[2].trim(),
  }));
}

/**
 * The keys of the elements whose pointer or focus a selector asks about, other than its subject and that one's parent.
 * @param {Compound[]} compounds
 */
function pointerKeys(compounds) {
  const near = compounds.length - (compounds.at(-2)?.combinator === ">" ? 2 : 1);
  return compounds.flatMap(({ key, syntax }, index) => {
    if (!POINTER_PSEUDO_CLASS.test(syntax)) return [];
    // As in `:is(.menu:hover *)`, arguments can be about any element.
    if (/[ >+~]/.test(syntax)) return ["*"];
    return index < near ? [key] : [];
  });
}

/**
 * The keys that an element and its ancestors must have for the selector to match.
 * @param {Compound[]} all
 */
function requirements(all) {
  const compounds = all.slice(0, -1);
  const key = all.at(-1)?.key ?? "*";
  const above = compounds.filter((one) => one.key !== "*" && one.key !== ":host" && /^>?$/.test(one.combinator));
  const nearest = above.at(-1);
  const parent = nearest?.combinator === ">" && nearest === compounds.at(-1) ? nearest.key : "*";
  return { key, ancestors: above.map((one) => one.key), parent };
}

/**
 * @param {string} source the selector, from the start of the compound
 * @param {string} compound its syntax
 */
function compoundKey(source, compound) {
  if (compound.includes("::part")) return "[part";
  if (/^:host|::slotted/.test(compound)) return ":host";
  const found =
    /[.#][^.#:[(]+/.exec(compound) ?? /\[[\w-]+(?=[=\]])/.exec(compound) ?? /^[\w-]+(?![\w|-])/.exec(compound);
  return found ? unescapeCss(source.slice(found.index, found.index + found[0].length)).toLowerCase() : "*";
}

/** @param {string} text */
function unescapeCss(text) {
  return text.replace(/\\(?:([\da-f]{1,6}) ?|(.))/gi, (_, hex, plain) => {
    return plain ?? String.fromCodePoint(Number.parseInt(hex, 16));
  });
}
