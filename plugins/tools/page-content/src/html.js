/** @param {PageHost} page */
function setup(page) {
  const SECRET = 'input[value]:is([type="password" i], [autocomplete~="current-password" i], [autocomplete~="new-password" i])';
  // A form's fields hide the form's own members, so these come from the prototype.
  const { getHTML, querySelectorAll, matches } = Element.prototype;
  // Copies made in a document without a window run no code and load nothing.
  const copies = document.implementation.createHTMLDocument("");

  /**
   * @param {Element} element
   * @param {boolean} withTags whether to give its own tags too. One with no content always has them
   */
  function serialize(element, withTags) {
    /** @type {ShadowRoot[]} */
    const shadowRoots = [];
    /** @type {Element[]} */
    const secrets = [];
    const elements = [element, ...querySelectorAll.call(element, "*")];
    for (const each of elements) {
      if (matches.call(each, SECRET)) secrets.push(each);
      const root = page.shadowRoot(each);
      if (root) shadowRoots.push(root);
      const hidden = each instanceof HTMLTemplateElement ? each.content : root;
      for (const inner of hidden?.querySelectorAll("*") ?? []) elements.push(inner);
    }

    const tags = copies.importNode(element, false).outerHTML;
    const end = /<\/[^<>"]+>$/.exec(tags)?.index ?? tags.length;
    const content = getHTML.call(element, { shadowRoots });
    let html = withTags || !content ? tags.slice(0, end) + content + tags.slice(end) : content;
    for (const secret of secrets.filter((field) => field.getAttribute("value"))) {
      const masked = copies.importNode(secret, false);
      masked.setAttribute("value", "hidden");
      html = html.replaceAll(secret.outerHTML, () => masked.outerHTML);
    }
    return html;
  }

  return {
    /**
     * @param {number} scope an element, or the document
     * @param {number} maxChars
     */
    read(scope, maxChars) {
      const whole = scope === page.handle(document);
      const doctype = whole && document.doctype ? `<!DOCTYPE ${document.doctype.name}>\n` : "";
      const html = doctype + serialize(whole ? document.documentElement : page.element(scope), whole);
      // A character takes at most two units, so this holds `maxChars` whole ones.
      const start = html.slice(0, 2 * maxChars + 1).toWellFormed();
      return { start, length: html.length - (html.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0) };
    },
  };
}
