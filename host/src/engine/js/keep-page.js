/**
 * Cancels each navigation of this document to a URL that is for another program.
 * @param {string[]} ownSchemes
 */
function keepPage(ownSchemes) {
  Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {any} */ event) => {
    if (!ownSchemes.includes(event.destination.url.split(":")[0])) event.preventDefault();
  });
}
