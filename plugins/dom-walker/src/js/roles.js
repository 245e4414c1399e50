// Roles, by WAI-ARIA and the HTML Accessibility API Mappings.

const ARIA_ROLES = wordSet(`alert alertdialog application article banner blockquote button caption cell checkbox code
  columnheader combobox comment complementary contentinfo definition deletion dialog document emphasis feed figure form
  generic grid gridcell group heading img insertion link list listbox listitem log main mark marquee math menu menubar
  menuitem menuitemcheckbox menuitemradio meter navigation none note option paragraph progressbar radio radiogroup
  region row rowgroup rowheader scrollbar search searchbox sectionfooter sectionheader separator slider spinbutton
  status strong subscript suggestion superscript switch tab table tablist tabpanel term textbox time timer toolbar
  tooltip tree treegrid treeitem graphics-document graphics-object graphics-symbol doc-abstract doc-acknowledgments
  doc-afterword doc-appendix doc-backlink doc-bibliography doc-biblioref doc-chapter doc-colophon doc-conclusion
  doc-cover doc-credit doc-credits doc-dedication doc-endnotes doc-epigraph doc-epilogue doc-errata doc-example
  doc-footnote doc-foreword doc-glossary doc-glossref doc-index doc-introduction doc-noteref doc-notice doc-pagebreak
  doc-pagefooter doc-pageheader doc-pagelist doc-part doc-preface doc-prologue doc-pullquote doc-qna doc-subtitle
  doc-tip doc-toc`);
const ROLE_SYNONYMS = pairs("presentation:none image:img directory:list");

const TAG_ROLES = pairs(`address:group article:article blockquote:blockquote button:button caption:caption code:code
  datalist:listbox dd:definition del:deletion details:group dfn:term dialog:dialog dl:list dt:term em:emphasis
  fieldset:group figcaption:caption figure:figure form:form h1:heading h2:heading h3:heading h4:heading h5:heading
  h6:heading hgroup:group hr:separator ins:insertion main:main mark:mark math:math menu:list meter:meter nav:navigation
  ol:list optgroup:group option:option output:status p:paragraph progress:progressbar s:deletion search:search
  strong:strong sub:subscript sup:superscript table:table textarea:textbox time:time ul:list
  audio:group canvas:img frame:iframe iframe:iframe pre:code video:group`);
const INPUT_ROLES = pairs(`button:button checkbox:checkbox file:button image:button number:spinbutton radio:radio
  range:slider reset:button search:searchbox submit:button`);

const LINK_ROLES = "link doc-backlink doc-biblioref doc-glossref doc-noteref";
/** Controls whose content is only their label. */
const LEAF_CONTROLS = `${LINK_ROLES} button checkbox menuitem menuitemcheckbox menuitemradio option radio switch`;
const LEAF_CONTROL_ROLES = wordSet(LEAF_CONTROLS);
const CELL_ROLES = wordSet("cell columnheader gridcell rowheader");
const NAMED_FROM_CONTENT = new Set([...words(`${LEAF_CONTROLS} heading row tab tooltip treeitem`), ...CELL_ROLES]);
const CONTROL_ROLES = wordSet(`${LEAF_CONTROLS} combobox listbox scrollbar searchbox slider spinbutton tab textbox
  treeitem`);
const RANGE_ROLES = wordSet("meter progressbar scrollbar slider spinbutton");
const TEXT_FIELD_ROLES = wordSet("combobox searchbox textbox");
/** Roles that only style the words in them. */
const PHRASING_ROLES = wordSet("code emphasis generic mark strong subscript superscript term time");

const GLOBAL_ARIA =
  /^aria-(atomic|busy|controls|current|describedby|description|details|flowto|keyshortcuts|label|labelledby|live|owns|relevant|roledescription)$/;

/** @param {string} list words of the form `key:value` */
function pairs(list) {
  return new Map(words(list).map((pair) => /** @type {[string, string]} */ (pair.split(":"))));
}

/**
 * @param {Described} item
 * @returns {string} `none` for an element whose semantics the author took away
 */
function roleOf(item) {
  if (item.tag === "iframe" || item.tag === "frame") return "iframe";
  if (!has(item, "role")) return implicitRole(item);
  for (const token of words(keyword(item, "role"))) {
    const role = ROLE_SYNONYMS.get(token) ?? token;
    if (!ARIA_ROLES.has(role)) continue;
    if ((role === "region" || role === "form") && !hasAuthoredName(item)) continue;
    if (role === "none" && resistsPresentation(item)) break;
    return role;
  }
  return implicitRole(item);
}

/** @param {Described} item */
function resistsPresentation(item) {
  if (/^(button|input|select|textarea)$/.test(item.tag)) return !has(item, "disabled");
  if (has(item, "tabindex") || (item.tag === "a" && has(item, "href"))) return true;
  return item.attributeNames.some((name) => GLOBAL_ARIA.test(name) && keyword(item, name));
}

/** @param {Described} item */
function hasAuthoredName(item) {
  return Boolean(keyword(item, "aria-label") || keyword(item, "aria-labelledby") || keyword(item, "title"));
}

/** @param {Described} item */
function isEditingHost(item) {
  if (item.tag === "body" && ofRoot(document, "designMode") === "on") return true;
  return has(item, "contenteditable") && /^(true|plaintext-only|)$/.test(keyword(item, "contenteditable"));
}

/**
 * @param {Described} item
 * @returns {string}
 */
function implicitRole(item) {
  const { element, tag } = item;
  switch (tag) {
    case "a":
    case "area":
      return has(item, "href") || has(item, "xlink:href") ? "link" : "generic";
    case "input": {
      const { type } = /** @type {HTMLInputElement} */ (element);
      if (has(item, "list") && /^(email|search|tel|text|url)$/.test(type)) return "combobox";
      return type === "checkbox" && has(item, "switch") ? "switch" : (INPUT_ROLES.get(type) ?? "textbox");
    }
    case "select":
      return has(item, "multiple") || /** @type {HTMLSelectElement} */ (element).size > 1 ? "listbox" : "combobox";
    case "img":
      return has(item, "alt") && !attribute(item, "alt") && !resistsPresentation(item) ? "none" : "img";
    case "svg":
      return hasAuthoredName(item) || dom.querySelector(element, ":scope > title") ? "img" : "generic";
    case "summary":
      return item.parent?.tag === "details" ? "button" : "generic";
    case "section":
      return hasAuthoredName(item) ? "region" : "generic";
    case "aside":
      return hasAuthoredName(item) || !isWithin(item, /^(article|aside|nav|section)$/) ? "complementary" : "generic";
    case "header":
    case "footer":
      if (isWithin(item, /^(article|aside|complementary|main|nav|navigation|region|section)$/)) return `section${tag}`;
      return tag === "header" ? "banner" : "contentinfo";
    case "li":
      return item.parent && has(item.parent, "role") && roleOf(item.parent) === "none" ? "none" : "listitem";
    case "tbody":
    case "td":
    case "tfoot":
    case "th":
    case "thead":
    case "tr":
      return tablePartRole(item);
    default:
      return isEditingHost(item) ? "textbox" : (TAG_ROLES.get(tag) ?? "generic");
  }
}

/**
 * @param {Described} item
 * @param {RegExp} tagsAndRoles
 */
function isWithin(item, tagsAndRoles) {
  for (let above = item.parent; above; above = above.parent) {
    if (tagsAndRoles.test(keyword(above, "role") || above.tag)) return true;
  }
  return false;
}

/** @param {Described} item */
function tablePartRole(item) {
  let table = item.parent;
  while (table && table.tag !== "table") table = table.parent;
  const tableRole = table && has(table, "role") ? roleOf(table) : "table";
  if (!/^(table|grid|treegrid)$/.test(tableRole)) return "generic";
  if (item.tag === "td") return tableRole === "table" ? "cell" : "gridcell";
  if (item.tag !== "th") return item.tag === "tr" ? "row" : "rowgroup";
  const scope = keyword(item, "scope");
  if (/^(row|col)/.test(scope)) return scope.startsWith("row") ? "rowheader" : "columnheader";
  const row = item.parent;
  const amongData = row && row.parent?.tag !== "thead" && dom.querySelector(row.element, ":scope > td");
  return amongData ? "rowheader" : "columnheader";
}
