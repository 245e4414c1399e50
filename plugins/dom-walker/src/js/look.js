// How an element is rendered, reduced to the bits that a snapshot depends on.

const Look = {
  /** It takes part in layout. Without this bit there are no others. */
  RENDERED: 1 << 0,
  VISIBLE: 1 << 1,
  BLOCK: 1 << 2,
  /** Inline, but apart from the words beside it. */
  SPACED: 1 << 3,
  /** A flex or grid container, whose children are blocks whatever their tags. */
  BLOCKIFIES: 1 << 4,
  SKIPS_CONTENT: 1 << 5,
  POINTER: 1 << 6,
  GRAB: 1 << 7,
  KEEPS_SPACES: 1 << 8,
  KEEPS_LINES: 1 << 9,
  SCROLLS_X: 1 << 10,
  SCROLLS_Y: 1 << 11,
};
const CURSOR_LOOK = Look.POINTER | Look.GRAB;
const WHITE_SPACE_LOOK = Look.KEEPS_SPACES | Look.KEEPS_LINES;
const SCROLLS = Look.SCROLLS_X | Look.SCROLLS_Y;

/** Tags whose look is known as long as no rule says otherwise. */
const DEFAULT_BOXES = new Map([
  ...words("a abbr b cite code del dfn em i ins kbd mark s samp small span strong sub sup time u var wbr br").map(
    (tag) => /** @type {[string, number]} */ ([tag, 0]),
  ),
  ...words(`article aside blockquote dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header li main nav
    ol p section summary tbody tfoot thead tr td th ul`).map(
    (tag) => /** @type {[string, number]} */ ([tag, Look.BLOCK]),
  ),
]);
const NEVER_RENDERED = wordSet(`head script style template noscript link meta title base datalist source track param
  desc defs metadata symbol clipPath mask marker pattern filter linearGradient radialGradient`);
const WITH_VISIBILITY = { visibilityProperty: true };
/** @type {WeakSet<Element>} an animation can hide an element that no rule does */
const everAnimated = new WeakSet();

/**
 * Finds and remembers the elements that are being animated.
 * @param {Document | ShadowRoot} root
 * @returns {Element[]}
 */
function animatedIn(root) {
  const animated = Array.from(ofRoot(root, "getAnimations")(), (animation) => animation.effect?.target).filter(Boolean);
  for (const element of animated) everAnimated.add(element);
  return animated;
}

/**
 * @param {Described} item
 * @param {number} mask the rules that could apply to it
 * @param {number} inherited its parent's look
 */
function lookOf(item, mask, inherited) {
  const { element, tag } = item;
  if (NEVER_RENDERED.has(tag)) return 0;
  let look = Look.RENDERED | Look.VISIBLE;
  const defaultBox = DEFAULT_BOXES.get(tag);
  let read = defaultBox === undefined ? ANY_PROPERTY : mask & ANY_PROPERTY;
  /** @type {CSSStyleDeclaration | undefined} */
  let style;
  // Most elements are words in bold or in colour, which only a rule can hide.
  const isPhrase = defaultBox === 0 && tag !== "a" && inherited & Look.VISIBLE && !(mask & Rule.VISIBILITY);
  if ((!isPhrase || everAnimated.has(element)) && !dom.checkVisibility(element, WITH_VISIBILITY)) {
    style = styleOf(element);
    const display = valueOf(style, "display");
    // Options of a closed list and areas of an image map are on offer although they have no box.
    const boxless = display === "contents" || tag === "option" || tag === "optgroup";
    if (tag !== "area" && (display === "none" || !(boxless || dom.checkVisibility(element)))) return 0;
    if (valueOf(style, "visibility") !== "visible") look = Look.RENDERED;
    read |= Rule.BOX;
  }
  if (read & ~Rule.VISIBILITY) style ??= styleOf(element);

  if (style && read & Rule.BOX) {
    const display = valueOf(style, "display");
    if (display === "none" && tag !== "area") return 0;
    look |= boxOf(display, inherited);
    if (mask & Rule.VISIBILITY && valueOf(style, "content-visibility") === "hidden") look |= Look.SKIPS_CONTENT;
  } else {
    look |= inherited & Look.BLOCKIFIES && tag !== "br" ? Look.BLOCK : (defaultBox ?? 0);
  }

  if (style && read & Rule.CURSOR) {
    const cursor = valueOf(style, "cursor");
    if (cursor === "pointer" || (mask & Rule.HOVER_CURSOR && styles.pointsWhenHovered(element))) look |= Look.POINTER;
    else if (/^(grab|move)/.test(cursor)) look |= Look.GRAB;
    else if (cursor === "auto" && inherited & Look.POINTER) look |= Look.POINTER;
  } else {
    look |= tag === "a" && has(item, "href") ? Look.POINTER : inherited & CURSOR_LOOK;
  }

  if (style && read & Rule.WHITE_SPACE) {
    const whiteSpaceCollapse = valueOf(style, "white-space-collapse");
    if (whiteSpaceCollapse !== "collapse") {
      look |= whiteSpaceCollapse === "preserve-breaks" ? Look.KEEPS_LINES : WHITE_SPACE_LOOK;
    }
  } else {
    look |= inherited & WHITE_SPACE_LOOK;
  }

  if (style && mask & Rule.OVERFLOW && look & (Look.BLOCK | Look.SPACED)) look |= overflowOf(style);
  else if (tag === "dialog") look |= SCROLLS;
  return look;
}

/** @param {Element} element */
function showsContent(element) {
  return dom.checkVisibility(element, WITH_VISIBILITY) || valueOf(styleOf(element), "display") === "contents";
}

/**
 * @param {string} display
 * @param {number} inherited
 */
function boxOf(display, inherited) {
  if (display === "inline" || display.startsWith("ruby")) return 0;
  if (display === "contents") return inherited & Look.BLOCKIFIES;
  const outside = display.startsWith("inline") || display === "math" ? Look.SPACED : Look.BLOCK;
  return outside | (/flex|grid|box/.test(display) ? Look.BLOCKIFIES : 0);
}

/** @param {CSSStyleDeclaration} style */
function overflowOf(style) {
  const [x, y = x] = valueOf(style, "overflow").split(" ");
  return (/auto|scroll/.test(x) ? Look.SCROLLS_X : 0) | (/auto|scroll/.test(y) ? Look.SCROLLS_Y : 0);
}

/**
 * Whether there is anything to scroll to. Long lines of code do not count: the snapshot has them whole.
 * @param {Element} element
 * @param {number} look
 */
function overflows(element, look) {
  const ROUNDING = 2;
  if (look & Look.SCROLLS_Y && dom.scrollHeight(element) > dom.clientHeight(element) + ROUNDING) return true;
  if (!(look & Look.SCROLLS_X) || look & Look.KEEPS_SPACES) return false;
  return dom.scrollWidth(element) > dom.clientWidth(element) + ROUNDING;
}

/**
 * The text of `::before` or `::after`, or its alternative text where it has one.
 * @param {Element} element
 * @param {"::before" | "::after"} which
 */
function generatedText(element, which) {
  const style = styleOf(element, which);
  const content = valueOf(style, "content");
  if (!/"|attr\(/.test(content)) return "";
  const display = valueOf(style, "display");
  if (display === "none" || valueOf(style, "visibility") !== "visible") return "";
  let text = "";
  let apart = display !== "inline";
  const parts = /"((?:[^"\\]|\\.)*)"|attr\(([\w-]+)[^)]*\)|[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^)])*\)|\//g;
  for (const [part, literal, attributeName] of content.matchAll(parts)) {
    if (part === "/") [text, apart] = ["", true];
    else if (attributeName) text += dom.getAttribute(element, attributeName) ?? "";
    else if (literal) text += unescapeCss(literal);
  }
  return apart && text ? ` ${text} ` : text;
}
