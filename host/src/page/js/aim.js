// Finding a point at which the pointer really reaches an element.

/**
 * Points that reach the element, best first. Without any, `obstacle` is what lies over it, innermost first.
 * @typedef {{points: Point[], scrolled: boolean, obstacle: number[]}} Aim
 */

const CONTROLS =
  "a[href],button,input,select,textarea,summary,iframe,[role=button],[role=link],[role=checkbox],[role=switch]," +
  "[role=menuitem],[role=option],[role=tab],[role=treeitem]";
/** Fractions of a box, from the centre outwards. */
const SAMPLES = [0.5, 0.3, 0.7, 0.08, 0.92];
/** @type {(ScrollLogicalPosition | null)[]} A sticky header or footer hides one end of the viewport or the other. */
const ALIGNMENTS = [null, "center", "end", "start"];

/** @param {Point} point */
function elementAt({ x, y }) {
  return innermost((root) => (root === document ? Document.prototype : root).elementFromPoint.call(root, x, y));
}

/**
 * The element, and whatever passes a click on to it.
 * @param {Element} target
 * @returns {Element[]}
 */
function surfacesOf(target) {
  const labels = tagOf(target) === "form" ? null : /** @type {HTMLInputElement} */ (target).labels;
  return [target, ...(labels ?? [])];
}

/**
 * How well a click on `hit` serves as a click on `target`: 2 fully, 1 through a control inside it, 0 not at all.
 * @param {Element} target
 * @param {Element | null} hit
 */
function reach(target, hit) {
  if (!hit) return 0;
  const [chain, surfaces] = [lineage(hit), surfacesOf(target)];
  const depth = chain.findIndex((ancestor) => surfaces.includes(ancestor));
  if (depth >= 0) {
    if (!chain.slice(0, depth).some((inner) => matches(inner, CONTROLS))) return 2;
    // A link inside a label does not activate the label's field.
    return chain[depth] === target ? 1 : 0;
  }
  // Text that is slotted into a control is reported as its host.
  if (selectAll(target, "slot").length && lineage(target).includes(hit) && shadowRootOf(hit)) return 2;
  const passesThrough = getComputedStyle(target).pointerEvents === "none" && !matches(target, CONTROLS);
  return passesThrough && lineage(target).find((ancestor) => matches(ancestor, CONTROLS)) === hit ? 2 : 0;
}

/**
 * @param {Element[]} surfaces
 * @returns {Generator<Point>}
 */
function* samplePoints(surfaces) {
  for (const rect of surfaces.flatMap((surface) => [...rectsOf(surface).slice(0, 8), ...ownTextRects(surface)])) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
    if (width < 1 || height < 1) continue;
    for (const down of SAMPLES) {
      for (const across of SAMPLES) yield { x: Math.floor(left + width * across), y: Math.floor(top + height * down) };
    }
  }
}

/**
 * The boxes of a label's own words, which may be all of it that is not a link.
 * @param {Element} surface
 * @returns {DOMRect[]}
 */
function ownTextRects(surface) {
  const words = surface instanceof HTMLLabelElement ? [...surface.childNodes].filter((node) => node instanceof Text) : [];
  return words.flatMap((text) => {
    const range = new Range();
    range.selectNode(text);
    return [...range.getClientRects()];
  });
}

/** @param {Element} target */
function isDisabled(target) {
  const control = target instanceof HTMLLabelElement ? (target.control ?? target) : target;
  const disabled = "[aria-disabled=true],:disabled:not(fieldset)";
  return matches(control, ":disabled") || lineage(control).some((ancestor) => matches(ancestor, disabled));
}

/**
 * @param {number} id
 * @param {{enabled: boolean, keyboard: boolean, every: boolean}} needs `keyboard`: the element gets the focus, not a
 *   click. `every`: give all points, since a parent frame may cover some.
 * @returns {Aim}
 */
function aim(id, needs) {
  const target = element(id);
  if (needs.enabled && isDisabled(target)) throw new Failure("Disabled", "is disabled");
  if (target instanceof HTMLAreaElement) return aimAtArea(target);
  const surfaces = surfacesOf(target).filter(isShown);
  if (!surfaces.length) throw new Failure("NotVisible", "is not visible");
  /** @type {Element | null} */
  let cover = null;
  for (const alignment of ALIGNMENTS) {
    if (alignment) bringIntoView(surfaces.find((surface) => boxOf(surface).right > 1) ?? target, alignment);
    /** @type {Point[][]} */
    const byReach = [[], [], []];
    for (const point of samplePoints(surfaces)) {
      const hit = elementAt(point);
      const quality = reach(target, hit) || (needs.keyboard && hit && isDecoration(hit, target) ? 1 : 0);
      if (!quality && alignment === "center") cover ??= hit;
      byReach[quality].push(point);
      if (quality === 2 && !needs.every) break;
    }
    const points = byReach[2].length ? byReach[2] : byReach[1];
    if (points.length) return { points, scrolled: alignment !== null, obstacle: [] };
  }
  // Editors take keys through a field that has no size.
  if (!cover && needs.keyboard) return { points: [{ x: 0, y: 0 }], scrolled: false, obstacle: [] };
  if (!cover) throw new Failure("NotVisible", "has no area inside the viewport, even after scrolling");
  return blockedBy(cover, target);
}

/**
 * An area of an image map has no box. The point is the middle of its shape, and the guard sees whether that was in it.
 * @param {HTMLAreaElement} area
 * @returns {Aim}
 */
function aimAtArea(area) {
  const usemap = `#${area.closest("map")?.name}`;
  const image = selectAll(document, "img[usemap]").find((img) => attributeOf(img, "usemap") === usemap && isShown(img));
  if (!image) throw new Failure("NotVisible", "is not visible");
  bringIntoView(image, "nearest");
  const box = boxOf(image);
  const numbers = area.coords.match(/-?[\d.]+/g)?.map(Number) ?? [box.width / 2, box.height / 2];
  const corners = /^circ/i.test(area.shape) ? numbers.slice(0, 2) : numbers;
  /** @param {number} axis */
  const middle = (axis) => corners.reduce((sum, n, index) => sum + (index % 2 === axis ? n : 0), 0) / (corners.length / 2);
  const point = { x: Math.floor(box.left + middle(0)), y: Math.floor(box.top + middle(1)) };
  const hit = elementAt(point);
  if (!hit) throw new Failure("NotVisible", "is outside the viewport");
  return hit === area || hit === image ? { points: [point], scrolled: true, obstacle: [] } : blockedBy(hit, image);
}

/**
 * Whether what lies over a field is part of the same widget, such as a placeholder or an editor's own text.
 * @param {Element} hit
 * @param {Element} field
 */
function isDecoration(hit, field) {
  const widget = lineage(field).slice(1, 4).filter((ancestor) => !matches(ancestor, "body,html"));
  const chain = lineage(hit);
  const depth = chain.findIndex((ancestor) => widget.includes(ancestor));
  /** @param {Element} layer */
  const isOverlay = (layer) => getComputedStyle(layer).position === "fixed" || matches(layer, "dialog,[role=dialog]");
  return depth >= 0 && !chain.slice(0, depth).some(isOverlay) && !lineage(field).some((at) => matches(at, "[inert]"));
}

/**
 * @param {Element} cover
 * @param {Element} target
 * @returns {Aim}
 */
function blockedBy(cover, target) {
  const own = lineage(target);
  // A modal dialog makes the rest inert, so that hit tests pass through it.
  const modal = selectAll(document, ":modal").find((dialog) => !own.includes(dialog));
  const layers = lineage(own.includes(cover) ? (modal ?? cover) : cover).filter((layer) => !own.includes(layer));
  if (layers.length) return { points: [], scrolled: true, obstacle: layers.map(handle) };
  if (own.some((ancestor) => matches(ancestor, "[inert]"))) throw new Failure("Disabled", "is inert");
  if (getComputedStyle(target).pointerEvents === "none") throw new Failure("Disabled", "has pointer-events: none");
  throw new Failure("NotVisible", "is clipped away by its container");
}

/**
 * Carries points of a frame's viewport into this one. Those that do not reach the frame become null.
 * @param {number} frameId
 * @param {Point[]} inner
 * @returns {Omit<Aim, "points"> & {points: (Point | null)[]}}
 */
function aimThrough(frameId, inner) {
  const frame = element(frameId);
  /** @type {Element | null} */
  let cover = null;
  for (const alignment of ALIGNMENTS) {
    if (alignment) bringIntoView(frame, alignment);
    if (alignment === "center") {
      const [{ x, y }] = outOfFrame(frameId, inner);
      const scroller = lineage(frame).find((ancestor) => scrolls(ancestor, true)) ?? pageScroller();
      scroller.scrollBy({ left: x - innerWidth / 2, top: y - innerHeight / 2, behavior: "instant" });
    }
    const mapped = outOfFrame(frameId, inner);
    const hits = mapped.map(elementAt);
    if (hits.includes(frame)) {
      const points = mapped.map((point, index) => (hits[index] === frame ? point : null));
      return { points, scrolled: alignment !== null, obstacle: [] };
    }
    if (alignment === "center") cover = hits[0];
  }
  if (!cover) throw new Failure("NotVisible", "is in a frame outside the viewport");
  return blockedBy(cover, frame);
}

/**
 * What is at a point. For a frame, `inner` is the same point in its viewport.
 * @param {Point} point
 * @returns {{id: number, inner: Point | null}}
 */
function pointed(point) {
  const hit = elementAt(point);
  if (!hit) throw new Failure("InvalidArgument", `the point is outside the viewport of ${innerWidth}x${innerHeight}`);
  const id = handle(hit);
  if (!matches(hit, "iframe,frame")) return { id, inner: null };
  const [origin, unit] = outOfFrame(id, [{ x: 0, y: 0 }, { x: 1, y: 1 }]);
  return { id, inner: { x: (point.x - origin.x) / (unit.x - origin.x), y: (point.y - origin.y) / (unit.y - origin.y) } };
}

/** @param {number} id */
function ancestors(id) {
  return lineage(element(id)).map(handle);
}

/** @param {number} id */
function isHovered(id) {
  return surfacesOf(element(id)).some((surface) => matches(surface, ":hover"));
}
