// Form controls: what the host has to know of them, and the changes that no pointer can make.

const FIELDS = "input:not([type=hidden]),textarea,select,[contenteditable]:not([contenteditable=false])";

/**
 * The control that an element stands for: itself, its label's, or the only one inside it.
 * @param {Element} target
 * @param {string} selector
 * @returns {Element | undefined}
 */
function controlOf(target, selector) {
  if (matches(target, selector)) return target;
  const labelled = target instanceof HTMLLabelElement && target.control;
  if (labelled) return matches(labelled, selector) ? labelled : undefined;
  const inside = selectAll(shadowRootOf(target) ?? target, selector);
  const candidates = inside.length > 1 ? inside.filter(isShown) : inside;
  return candidates.length === 1 ? candidates[0] : undefined;
}

/**
 * @param {number} id
 * @returns {{id: number, password: boolean}}
 */
function field(id) {
  const target = element(id);
  const editor = lineage(target).findLast((ancestor) => /** @type {HTMLElement} */ (ancestor).isContentEditable === true);
  const found = (matches(target, FIELDS) ? target : editor) ?? controlOf(target, FIELDS) ?? target;
  return { id: handle(found), password: matches(found, "input[type=password]") };
}

/** @returns {{id: number, frame: boolean}} the document's own id if nothing has the focus */
function focused() {
  const active = focusedElement();
  if (!active || (matches(active, "body,html") && !matches(active, ":read-write"))) return { id: firstHandle, frame: false };
  return { id: handle(active), frame: matches(active, "iframe,frame") };
}

/**
 * @param {number} id
 * @returns {boolean | null} null for a mixed state
 */
function isChecked(id) {
  const target = element(id);
  const checkable = "input[type=checkbox],input[type=radio],[aria-checked],[aria-pressed]";
  const control = controlOf(target, checkable) ?? controlOf(lineage(target).find((at) => tagOf(at) === "label") ?? target, checkable);
  if (!control) throw new Failure("InvalidArgument", "is not a checkbox, radio button or switch, so it cannot be checked");
  if (control instanceof HTMLInputElement) return control.indeterminate ? null : control.checked;
  const state = attributeOf(control, "aria-checked") ?? attributeOf(control, "aria-pressed");
  return state === "mixed" ? null : state === "true";
}

/**
 * @param {number} id
 * @returns {{select: number, option: number | null} | null} the native select that the element is or belongs to
 */
function selectOf(id) {
  const target = element(id);
  const isOption = target instanceof HTMLOptionElement;
  const select = isOption ? target.closest("select") : controlOf(target, "select");
  return select && isShown(select) ? { select: handle(select), option: isOption ? target.index : null } : null;
}

/**
 * @param {number} id
 * @param {(string | number)[]} wanted labels, values or indices
 * @returns {HTMLOptionElement[]} in the select's order
 */
function optionsOf(id, wanted) {
  const select = /** @type {HTMLSelectElement} */ (element(id));
  if (!select.multiple && wanted.length !== 1) throw new Failure("InvalidArgument", "takes exactly one option");
  const chosen = wanted.map((each) => optionOf(select, each));
  return [...select.options].filter((option) => chosen.includes(option));
}

/**
 * @param {number} id
 * @param {(string | number)[]} wanted
 */
function optionLabels(id, wanted) {
  return optionsOf(id, wanted).map(labelOf);
}

/**
 * @param {number} id
 * @param {(string | number)[]} wanted
 */
function chooseOptions(id, wanted) {
  const [select, chosen] = [/** @type {HTMLSelectElement} */ (element(id)), optionsOf(id, wanted)];
  select.focus();
  for (const option of select.options) option.selected = chosen.includes(option);
  select.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  select.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLOptionElement} option */
function labelOf(option) {
  return squeeze(option.label);
}

/**
 * @param {HTMLSelectElement} select
 * @param {string | number} wanted
 */
function optionOf(select, wanted) {
  const options = [...select.options].filter((option) => !option.hidden);
  const text = squeeze(`${wanted}`);
  /** @type {((option: HTMLOptionElement) => boolean)[]} */
  const tests = [
    (option) => labelOf(option) === text,
    (option) => option.value === wanted,
    (option) => labelOf(option).toLowerCase() === text.toLowerCase(),
  ];
  const found = typeof wanted === "number" ? [select.options[wanted]] : tests.map((test) => options.filter(test)).find((list) => list.length);
  /** @param {string[]} texts */
  const listed = (texts) => JSON.stringify(texts.slice(0, 8)) + (texts.length > 8 ? ` and ${texts.length - 8} more` : "");
  if (!found) throw new Failure("NotFound", `has no option ${JSON.stringify(text)}; it has ${listed(options.map(labelOf))}`);
  const values = [...new Set(found.map((option) => option.value))];
  if (values.length > 1) throw new Failure("Ambiguous", `has several options ${JSON.stringify(text)}; give one of the values ${listed(values)}`);
  if (matches(found[0], ":disabled")) throw new Failure("Disabled", `has the option ${JSON.stringify(labelOf(found[0]))} disabled`);
  return found[0];
}

/** @param {number} id */
function chosenOptions(id) {
  return [.../** @type {HTMLSelectElement} */ (element(id)).selectedOptions].map(labelOf);
}

/**
 * @param {number} id
 * @returns {{id: number, multiple: boolean} | null}
 */
function fileInput(id) {
  const input = /** @type {HTMLInputElement | undefined} */ (controlOf(element(id), "input[type=file]"));
  if (input && isDisabled(input)) throw new Failure("Disabled", "is disabled");
  return input ? { id: handle(input), multiple: input.multiple } : null;
}

/** @type {() => number} */
let filesTaken = () => 0;

/**
 * Makes `filesTaken` tell how many files the input got, although the page may empty it at once.
 * @param {HTMLInputElement} input
 */
function watchFiles(input) {
  /** @type {number | undefined} */
  let atEvent;
  const count = () => input.files?.length ?? 0;
  input.addEventListener("input", () => (atEvent = count()), { capture: true, once: true });
  filesTaken = () => atEvent ?? count();
}
