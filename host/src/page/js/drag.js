// An HTML5 drag made of dispatched events, for engines whose pointer input never produces a drop.

/** @type {{source: Element, data: DataTransfer} | null} */
let dragging = null;

/**
 * @param {Element} target
 * @param {string} type
 * @param {Point} at
 * @param {DataTransfer} data
 * @returns {boolean} whether the page cancelled it
 */
function fireDrag(target, type, { x, y }, data) {
  const init = { bubbles: true, cancelable: true, composed: true, clientX: x, clientY: y, buttons: 1, dataTransfer: data };
  return !target.dispatchEvent(new DragEvent(type, init));
}

/**
 * @param {Point} at
 * @returns {Element | undefined} what the browser would pick up there
 */
function draggableAt(at) {
  const hit = elementAt(at);
  return hit ? lineage(hit).find((ancestor) => /** @type {HTMLElement} */ (ancestor).draggable === true) : undefined;
}

/**
 * @param {Point} at
 * @returns {[string, string][] | null} the data being dragged; null if no HTML5 drag starts here
 */
function dragStart(at) {
  const [source, data] = [draggableAt(at), new DataTransfer()];
  if (!source || fireDrag(source, "dragstart", at, data)) return null;
  dragging = { source, data };
  fireDrag(source, "drag", at, data);
  return data.types.map((type) => [type, data.getData(type)]);
}

/**
 * @param {Point} at
 * @param {[string, string][]} items the data, for a drag that began in another document
 */
async function dragDrop(at, items) {
  const data = dragging?.data ?? new DataTransfer();
  if (!dragging) for (const [type, value] of items) data.setData(type, value);
  let [over, accepted] = [/** @type {Element | null} */ (null), false];
  // Libraries finish starting a drag in a later task, and move things under the pointer on the first dragover.
  for (let round = 0; round < 2; round++) {
    await nextFrame();
    const hit = elementAt(at);
    if (hit && hit !== over) fireDrag(hit, "dragenter", at, data);
    over = hit;
    accepted = over !== null && fireDrag(over, "dragover", at, data);
  }
  if (over) fireDrag(over, accepted ? "drop" : "dragleave", at, data);
}

/** @param {Point} at */
function dragEnd(at) {
  if (dragging) fireDrag(dragging.source, "dragend", at, dragging.data);
  dragging = null;
}

/** The drag events that this document has seen since the host last asked. */
const dragSeen = { started: false, dropped: false };

function takeDragOutcome() {
  const outcome = { ...dragSeen };
  dragSeen.started = dragSeen.dropped = false;
  return outcome;
}

// A page that cancels dragstart goes on with pointer events, and then no dragend comes.
addEventListener("dragend", () => (dragSeen.started = true), { capture: true, signal: lifetime.signal });
addEventListener("drop", () => (dragSeen.dropped = true), { capture: true, signal: lifetime.signal });
