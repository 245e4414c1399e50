// Where elements are, and scrolling.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Rect */

/** @returns {Element} */
function pageScroller() {
  return Reflect.get(Document.prototype, "scrollingElement", document) ?? rootElementOf(document);
}

/** @param {number[]} ids */
function onScreen(ids) {
  const [width, height] = [innerWidth, innerHeight];
  return ids.map((id) => {
    const found = findElement(id);
    if (!found) return false;
    const { left, top, right, bottom } = boxOf(found);
    return right > 0 && bottom > 0 && left < width && top < height;
  });
}

/**
 * @param {Element} target
 * @param {ScrollLogicalPosition} where
 */
function bringIntoView(target, where) {
  const boxed = Element.prototype.getClientRects.call(target).length ? target : (childrenOf(target)[0] ?? target);
  Element.prototype.scrollIntoView.call(boxed, { block: where, inline: where, behavior: "instant" });
}

/**
 * Each element's box in the viewport; null for one that has none.
 * @param {number[]} ids
 * @returns {(Rect | null)[]}
 */
function boxes(ids) {
  return ids.map((id) => {
    const found = findElement(id);
    const rects = found && isShown(found) ? rectsOf(found) : [];
    if (!rects.length) return null;
    const [x, y] = [Math.min(...rects.map((rect) => rect.left)), Math.min(...rects.map((rect) => rect.top))];
    const width = Math.max(...rects.map((rect) => rect.right)) - x;
    return { x, y, width, height: Math.max(...rects.map((rect) => rect.bottom)) - y };
  });
}

/**
 * Maps points of a frame's viewport into this one.
 * @param {number} frameId
 * @param {Point[]} points
 * @returns {Point[]}
 */
function outOfFrame(frameId, points) {
  const frame = /** @type {HTMLElement} */ (element(frameId));
  const [box, style] = [boxOf(frame), getComputedStyle(frame)];
  const left = frame.clientLeft + parseFloat(style.paddingLeft);
  const top = frame.clientTop + parseFloat(style.paddingTop);
  const [scaleX, scaleY] = [box.width / (frame.offsetWidth || 1), box.height / (frame.offsetHeight || 1)];
  return points.map(({ x, y }) => ({ x: box.left + (left + x) * scaleX, y: box.top + (top + y) * scaleY }));
}

function metrics() {
  const { scrollWidth, scrollHeight } = pageScroller();
  return {
    viewport: { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight },
    document: { x: 0, y: 0, width: Math.max(scrollWidth, innerWidth), height: Math.max(scrollHeight, innerHeight) },
  };
}

/**
 * @param {Element} target
 * @param {boolean} vertical
 */
function scrolls(target, vertical) {
  const room = vertical ? target.scrollHeight - target.clientHeight : target.scrollWidth - target.clientWidth;
  if (!(room > 1)) return false;
  const overflow = getComputedStyle(target)[vertical ? "overflowY" : "overflowX"];
  return target === pageScroller() || overflow === "auto" || overflow === "scroll";
}

/**
 * Scrolls what a wheel over the element would. For the document, that is the page or else its largest pane.
 * @param {number} id
 * @param {number} dx
 * @param {number} dy
 * @returns {{moved: Point, position: Point, limit: Point} | null} null if nothing there scrolls natively
 */
function scroll(id, dx, dy) {
  const target = element(id);
  const vertical = Math.abs(dy) >= Math.abs(dx);
  /** @param {Element} pane */
  const able = (pane) => scrolls(pane, vertical);
  /** @param {Element} pane */
  const area = (pane) => pane.clientWidth * pane.clientHeight;
  const largestWithin = () => selectAll(target, "*").filter(able).sort((a, b) => area(b) - area(a))[0];
  const clips = id !== firstHandle && /hidden|clip/.test(getComputedStyle(target).overflow);
  const own = id === firstHandle ? pageScroller() : target;
  const scroller = able(own) ? own : (largestWithin() ?? (clips ? null : [...lineage(target), pageScroller()].find(able)));
  if (!scroller) return null;
  const [x, y] = [scroller.scrollLeft, scroller.scrollTop];
  scroller.scrollBy({ left: dx, top: dy, behavior: "instant" });
  const position = { x: scroller.scrollLeft, y: scroller.scrollTop };
  const limit = { x: scroller.scrollWidth - scroller.clientWidth, y: scroller.scrollHeight - scroller.clientHeight };
  return { moved: { x: position.x - x, y: position.y - y }, position, limit };
}

/** @param {number} id */
function reveal(id) {
  const target = element(id);
  if (!isShown(target)) throw new Failure("NotVisible", "is not visible");
  bringIntoView(target, onScreen([id])[0] ? "nearest" : "center");
}
