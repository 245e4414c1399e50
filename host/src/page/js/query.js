// Selectors that need the DOM. They see into shadow roots; the host asks each frame.

/** @typedef {{css: string} | {testid: string} | {text: string, exact: boolean}} Query */

const MAX_MATCHES = 50;
const NOT_TEXT = "head,script,style,noscript,template,textarea";

/**
 * @param {Query} wanted
 * @returns {{id: number, visible: boolean}[]} visible ones first
 */
function query(wanted) {
  /** @type {Element[]} */
  let found;
  if ("css" in wanted) found = selectDeep(document, wanted.css);
  else if ("text" in wanted) found = withText(wanted.text, wanted.exact);
  else found = selectDeep(document, `[data-testid="${CSS.escape(wanted.testid)}"]`);
  /** @type {[Element[], Element[]]} */
  const [visible, hidden] = [[], []];
  for (const match of new Set(found)) {
    (isShown(match) && rectsOf(match).length ? visible : hidden).push(match);
    if (visible.length === MAX_MATCHES) break;
  }
  const listed = [...visible, ...hidden].slice(0, MAX_MATCHES);
  return listed.map((match, index) => ({ id: handle(match), visible: index < visible.length }));
}

/**
 * @param {Document | ShadowRoot} root
 * @returns {ShadowRoot[]} those directly within it
 */
function shadowRootsIn(root) {
  return selectAll(root, "*").flatMap((host) => shadowRootOf(host) ?? []);
}

/**
 * @param {Document | ShadowRoot} root
 * @param {string} selector
 * @returns {Element[]}
 */
function selectDeep(root, selector) {
  if (!isSelector(selector)) throw new Failure("InvalidArgument", `${JSON.stringify(selector)} is not a CSS selector`);
  // A descendant combinator may cross into a shadow root: "#host input".
  const splits = [...selector.matchAll(/ +/g)]
    .map(({ index }) => [selector.slice(0, index), selector.slice(index).trim()])
    .filter((halves) => halves.every(isSelector));
  const inner = shadowRootsIn(root).flatMap((shadow) => {
    const rests = splits.filter(([outer]) => shadow.host.closest(outer)).map(([, rest]) => rest);
    return [selector, ...rests].flatMap((each) => selectDeep(shadow, each));
  });
  return selectAll(root, selector).concat(inner);
}

/** @param {string} selector */
function isSelector(selector) {
  try {
    selectAll(new DocumentFragment(), selector);
    return true;
  } catch {
    return false;
  }
}

/**
 * The innermost elements that show the text. Whole matches win over partial ones.
 * @param {string} text
 * @param {boolean} exact
 */
function withText(text, exact) {
  /** @type {(raw: string | null) => string} */
  const normal = (raw) => (exact ? squeeze(raw) : squeeze(raw).toLowerCase());
  const wanted = normal(text);
  /** @type {(within: Iterable<Element>) => Element[]} */
  const search = (within) =>
    [...within].flatMap((candidate) => {
      if (matches(candidate, NOT_TEXT)) return [];
      if (!normal(textOf(candidate)).includes(wanted)) return [];
      const inner = search(childrenOf(candidate));
      if (inner.length) return inner;
      const hasCode = candidate instanceof HTMLElement && selectAll(candidate, NOT_TEXT).length > 0;
      return !hasCode || normal(candidate.innerText).includes(wanted) ? [candidate] : [];
    });
  /** @type {(root: Document | ShadowRoot) => Element[]} */
  const searchRoot = (root) => [
    ...search(root instanceof ShadowRoot ? root.children : [rootElementOf(root)]),
    ...selectAll(root, "input:is([type=submit],[type=button],[type=reset])").filter((input) =>
      normal(label(input)).includes(wanted),
    ),
    ...shadowRootsIn(root).flatMap(searchRoot),
  ];
  /** @param {Element} found */
  const label = (found) => (found instanceof HTMLInputElement ? found.value : textOf(found));
  const partial = searchRoot(document);
  const whole = partial.filter((found) => normal(label(found)) === wanted);
  return exact || whole.some(isShown) ? whole : partial;
}
