// The accessibility tree masks a password only while its field does.

/** @param {PageHost} page */
function setup(page) {
  /** @type {Set<HTMLInputElement>} */
  const fields = new Set();

  /** @param {Document | ShadowRoot} root */
  function collect(root) {
    const prototype = root === document ? Document.prototype : DocumentFragment.prototype;
    for (const element of prototype.querySelectorAll.call(root, "*")) {
      const shadow = page.shadowRoot(element);
      if (shadow) collect(shadow);
      if (!(element instanceof HTMLInputElement)) continue;
      if (element.type === "password" || element.autocomplete.endsWith("-password")) fields.add(element);
    }
  }

  return {
    /** The values of fields that held a password and no longer hide it, or that were swapped for one that does not. */
    revealed() {
      collect(document);
      const exposed = [...fields].filter((field) => field.type !== "password" || !field.checkVisibility());
      return exposed.map((field) => field.value).filter(Boolean);
    },
  };
}
