// Values and states. docs/snapshots.md lists the attributes and what each means.

const CHECKABLE_ROLES = wordSet("checkbox menuitemcheckbox menuitemradio option radio switch treeitem");
const FORM_CONTROLS = wordSet("input meter option progress select textarea");
/** Types of `input` that the role alone would not tell. */
const TYPES_SHOWN = wordSet("color date datetime-local file month time week");
const MEDIA_TAGS = wordSet("audio canvas video");

/** The browsers word their own messages differently, and by locale. */
const VALIDITY_MESSAGES = /** @type {[keyof ValidityState, (field: HTMLInputElement) => string][]} */ ([
  ["customError", (field) => field.validationMessage],
  ["valueMissing", () => "A value is required."],
  ["badInput", (field) => `Not a valid ${field.type}.`],
  ["typeMismatch", (field) => `Not a valid ${field.type === "url" ? "URL" : "email address"}.`],
  ["patternMismatch", (field) => field.title || `Must match ${field.pattern}`],
  ["tooShort", (field) => `Needs at least ${field.minLength} characters.`],
  ["tooLong", (field) => `Takes at most ${field.maxLength} characters.`],
  ["rangeUnderflow", (field) => `Must be at least ${field.min}.`],
  ["rangeOverflow", (field) => `Must be at most ${field.max}.`],
  ["stepMismatch", (field) => `Must be in steps of ${field.step || 1}.`],
]);

/**
 * What can change about a form control with no mutation, as text to compare. It never leaves the page.
 * @param {Described} item
 */
function controlState({ element, tag }) {
  const control = /** @type {any} */ (element);
  if (tag === "option") return control.selected ? "selected" : "";
  if (tag === "meter" || tag === "progress") return "";
  const problem = control.validationMessage;
  return `${control.checked}${control.indeterminate}${problem && problem + control.matches(":user-invalid")}${control.value}`;
}

/** @param {HTMLSelectElement} select */
function selectedLabels(select) {
  return Array.from(select.selectedOptions, (option) => tidy(option.label));
}

/** @param {Described} item */
function rangeValue(item) {
  const stated = attribute(item, "aria-valuetext") || attribute(item, "aria-valuenow");
  if (item.tag === "input") return fieldValue(item) === null ? null : stated || fieldValue(item);
  return stated || (FORM_CONTROLS.has(item.tag) ? attribute(item, "value") : "");
}

/**
 * @param {Mirror} item
 * @param {Naming} naming
 * @returns {string[]} names and values in turn
 */
function attributesOf(item, naming) {
  const { element, tag, role } = item;
  /** @type {string[]} */
  const found = [];
  /** @type {(name: string, holds: unknown) => unknown} */
  const flag = (name, holds) => holds && found.push(name, "");
  /** @type {(name: string, value: string) => unknown} */
  const property = (name, value) => value && found.push(name, value);

  if (role === "heading") property("level", keyword(item, "aria-level") || (/^h\d$/.test(tag) ? tag[1] : "2"));
  if (MEDIA_TAGS.has(tag) || tag === "select") property("type", tag);
  if (tag === "label") {
    const { control } = /** @type {HTMLLabelElement} */ (element);
    if (control) property("for", String(host.handle(control)));
    else naming.sources.push(null);
  }

  let checked = item.hasAria && CHECKABLE_ROLES.has(role) ? keyword(item, "aria-checked") : "";
  /** @type {string | null} */
  let value = "";
  if (tag === "input") {
    const input = /** @type {HTMLInputElement} */ (element);
    const { type } = input;
    if (TYPES_SHOWN.has(type)) property("type", type);
    if (type === "checkbox" && input.indeterminate) checked = "mixed";
    else if (type === "checkbox" || type === "radio") checked = String(input.checked);
    else if (type === "file") value = Array.from(input.files ?? [], (file) => file.name).join(", ");
    else if (type === "submit" || type === "button" || type === "reset")
      value = input.value === item.name ? "" : input.value;
    else if (type !== "image") value = RANGE_ROLES.has(role) ? rangeValue(item) : fieldValue(item);
  } else if (tag === "textarea") value = fieldValue(item);
  else if (tag === "select" && role !== "listbox") value = selectedLabels(/** @type {any} */ (element)).join(", ");
  else if (RANGE_ROLES.has(role)) value = rangeValue(item);
  else if (item.isEditor) value = verbatimText(item);
  flag("secret", value === null);
  property("value", value ?? "");
  if (TEXT_FIELD_ROLES.has(role) && value === "") {
    const placeholder = tidy(attribute(item, "placeholder") || attribute(item, "aria-placeholder"));
    if (placeholder !== item.name) property("placeholder", placeholder);
  }

  /** @type {(name: string, state: string) => unknown} */
  const tristate = (name, state) => (state === "mixed" ? property(name, state) : flag(name, state === "true"));
  /** @param {string} name */
  const aria = (name) => (item.hasAria ? keyword(item, `aria-${name}`) : "");
  const native = LABELABLE.has(tag) || tag === "option";
  tristate("checked", checked);
  tristate("pressed", aria("pressed"));
  flag("selected", tag === "option" ? item.state : aria("selected") === "true");
  const expanded = tag === "summary" && item.parent ? String(has(item.parent, "open")) : aria("expanded");
  flag("expanded", expanded === "true");
  flag("collapsed", expanded === "false");
  flag("current", !/^(false|)$/.test(aria("current")));
  flag(
    "disabled",
    (native && dom.matches(element, ":disabled")) || (item.actionable && item.context & Context.DISABLED),
  );
  if (native || item.hasAria) {
    if (/^(a|de)scending$/.test(aria("sort"))) property("sort", aria("sort"));
    flag("readonly", (native && has(item, "readonly")) || aria("readonly") === "true");
    flag("required", (native && has(item, "required")) || aria("required") === "true");
    flag("multiple", (native && has(item, "multiple")) || aria("multiselectable") === "true");
    flag("busy", aria("busy") === "true");
    flag("live", /polite|assertive/.test(aria("live")));
    const problem = problemOf(item, naming);
    if (problem !== undefined) found.push("invalid", problem);
  }
  flag("modal", tag === "dialog" ? dom.matches(element, ":modal") : aria("modal") === "true");
  flag("inert", has(item, "inert"));
  flag("draggable", item.draggable);
  flag("scrollable", item.scrollable);
  flag("hidden", !(item.look & Look.VISIBLE));
  return found;
}

/**
 * Why a field is invalid: empty if the page does not say, undefined if it is valid.
 * @param {Described} item
 * @param {Naming} naming
 */
function problemOf(item, naming) {
  if (!/^(false|)$/.test(keyword(item, "aria-invalid"))) {
    const stated = naming.references(item, "aria-errormessage");
    const described = stated.length > 0 ? stated : naming.references(item, "aria-describedby");
    const shown = described.filter((element) => dom.checkVisibility(element, WITH_VISIBILITY));
    // A description often holds help as well.
    const errors = shown.filter((element) =>
      dom.matches(element, "[role=alert], [id*=err i], [class*=err i], [class*=invalid i]"),
    );
    const message = naming.textOfReferences(errors.length > 0 ? errors : stated);
    return message || nativeProblem(item) || "";
  }
  return nativeProblem(item);
}

/** @param {Described} item */
function nativeProblem({ element, tag }) {
  const field = /** @type {HTMLInputElement} */ (element);
  if (!LABELABLE.has(tag) || !field.validationMessage) return undefined;
  const { validity } = field;
  // An untouched form is not yet wrong.
  if (validity.valueMissing && !field.matches(":user-invalid")) return undefined;
  return tidy(VALIDITY_MESSAGES.find(([flaw]) => validity[flaw])?.[1](field) ?? "");
}

/**
 * Something to know a control by when it has neither name nor text, such as an icon.
 * @param {Mirror} item
 */
function hintOf(item) {
  if (item.role === "link") return attribute(item, "href").slice(0, 80);
  const icon = item.children.find((child) => typeof child !== "string");
  const stated = ["data-testid", "name", "id"].map((name) => attribute(item, name)).find(Boolean);
  const classes = icon && has(icon, "class") ? attribute(icon, "class") : attribute(item, "class");
  return tidy(stated ?? (TEXT_FIELD_ROLES.has(item.role) ? "" : classes)).slice(0, 40);
}
