// Which fields hold a password. Every value that leaves the page comes through `fieldValue`.

/** @type {WeakSet<Element>} fields that are or once were of type `password` */
const passwordFields = new WeakSet();
/** @type {HTMLInputElement[]} the last few of them, to know their value when it turns up in another field */
const recentPasswordFields = [];
const RECENT_PASSWORD_FIELDS = 16;

/** @param {HTMLInputElement} field */
function rememberPasswordField(field) {
  if (passwordFields.has(field)) return;
  passwordFields.add(field);
  if (recentPasswordFields.push(field) > RECENT_PASSWORD_FIELDS) recentPasswordFields.shift();
}

/**
 * @param {Described} item an `input` or a `textarea`
 * @returns {string | null} null for a secret that is not empty
 */
function fieldValue(item) {
  const field = /** @type {HTMLInputElement} */ (item.element);
  const { value } = field;
  if (field.type === "password" || /(current|new)-password/.test(keyword(item, "autocomplete"))) {
    rememberPasswordField(field);
  }
  if (!value) return "";
  // Some "show password" buttons swap the field for another one.
  if (recentPasswordFields.some((other) => other.value === value && !other.checkVisibility())) {
    rememberPasswordField(field);
  }
  const masked = /disc|circle|square/.test(valueOf(styleOf(field), "-webkit-text-security"));
  if (masked) rememberPasswordField(field);
  return passwordFields.has(field) ? null : value;
}
