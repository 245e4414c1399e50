// Accessible names, by "Accessible Name and Description Computation" and the HTML and SVG mappings.

const LABELABLE = wordSet("button input meter output progress select textarea");
const CAPTION_TAGS = pairs("fieldset:legend figure:figcaption table:caption svg:title");
const DEFAULT_BUTTON_LABELS = pairs("image:Submit reset:Reset submit:Submit");
/** A nested list is no part of the name of the item that opens it. */
const SUBMENU_ROLES = wordSet("group menu tree");
const NAME_DEPTH_LIMIT = 100;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * The labels of each root's controls. `element.labels` would search the whole tree for each control.
 * @type {Map<Node, Map<Element, Element[]>>}
 */
const labelsByRoot = new Map();

/** @param {Element} control */
function labelsOf(control) {
  const root = dom.getRootNode(control);
  let labels = labelsByRoot.get(root);
  if (!labels) {
    labels = new Map();
    for (const label of ofRoot(root, "querySelectorAll")("label")) {
      const labelled = label.control;
      if (labelled) labels.set(labelled, [...(labels.get(labelled) ?? []), label]);
    }
    labelsByRoot.set(root, labels);
  }
  return labels.get(control) ?? [];
}

/** One computation. */
class Naming {
  /** @type {(Element | null)[]} the elements elsewhere that it drew on; null for an id that names none */
  sources = [];
  /** @type {Set<Element>} */
  #visited = new Set();
  #inReference = false;
  #withHidden = false;
  #inTreeItem = false;
  #depth = 0;

  /**
   * @param {Described} item
   * @param {string} role
   * @param {(() => string) | boolean} fromContent whether its content names it, or a quicker way to that text
   */
  name(item, role, fromContent) {
    this.#inTreeItem = role === "treeitem" || role.startsWith("menuitem");
    const referenced = this.textOfReferences(this.references(item, "aria-labelledby"));
    if (referenced) return referenced;
    this.#visited.add(item.element);
    return (
      tidy(attribute(item, "aria-label")) ||
      tidy(this.#native(item, role)) ||
      (fromContent ? tidy(fromContent === true ? this.#content(item, true) : fromContent()) : "") ||
      tidy(attribute(item, "title")) ||
      tidy(attribute(item, "placeholder") || attribute(item, "aria-placeholder")) ||
      (item.tag === "input" ? (DEFAULT_BUTTON_LABELS.get(keyword(item, "type")) ?? "") : "")
    );
  }

  /**
   * The elements that an attribute lists by id.
   * @param {Described} item
   * @param {string} name
   * @returns {Element[]}
   */
  references(item, name) {
    if (!has(item, name)) return [];
    const ids = words(attribute(item, name));
    const reflected = ids.length === 0 && name === "aria-labelledby" ? item.element.ariaLabelledByElements : null;
    const found = reflected
      ? Array.from(reflected)
      : ids.map((id) => ofRoot(dom.getRootNode(item.element), "getElementById")(id));
    this.sources.push(...found);
    return found.filter(Boolean);
  }

  /** @param {Element[]} elements */
  textOfReferences(elements) {
    if (elements.length === 0) return "";
    this.#inReference = true;
    const texts = elements.map((element) => this.#ofSource(element));
    this.#inReference = false;
    return tidy(texts.join(" "));
  }

  /**
   * A label or a referenced element counts even when it is hidden, and then so does all that is in it.
   * @param {Element} element
   */
  #ofSource(element) {
    const outer = this.#withHidden;
    const item = describe(element);
    this.#withHidden ||= !showsContent(element) || isAriaHidden(item);
    const text = this.#ofPart(item);
    this.#withHidden = outer;
    return text;
  }

  /**
   * The text that an element lends to another's name.
   * @param {Described} item
   * @returns {string}
   */
  #ofPart(item) {
    const { element, tag } = item;
    // Each element speaks once, but one that was referred to has yet to follow its own references.
    if (this.#visited.has(element) && (this.#inReference || !has(item, "aria-labelledby"))) return "";
    if (NEVER_RENDERED.has(tag) || this.#depth > NAME_DEPTH_LIMIT) return "";
    const style = styleOf(element);
    const [display, visibility] = [valueOf(style, "display"), valueOf(style, "visibility")];
    if (!this.#withHidden && (display === "none" || isAriaHidden(item))) return "";
    if (tag === "br") return " ";
    this.#depth++;
    const text = this.#withHidden || visibility === "visible" ? this.#ofShownPart(item) : this.#content(item, false);
    this.#depth--;
    return display === "inline" || display === "contents" ? text : ` ${text} `;
  }

  /** @param {Described} item */
  #ofShownPart(item) {
    const referenced = this.#inReference ? "" : this.textOfReferences(this.references(item, "aria-labelledby"));
    this.#visited.add(item.element);
    if (referenced) return ` ${referenced} `;
    const role = roleOf(item);
    if (this.#inTreeItem && !this.#inReference && SUBMENU_ROLES.has(role)) return "";
    const value = this.#embeddedValue(item, role);
    if (value !== undefined) return ` ${value} `;
    const authored = (item.tag !== "slot" && tidy(attribute(item, "aria-label"))) || tidy(this.#native(item, role));
    if (authored) return ` ${authored} `;
    const content = this.#content(item, true);
    const title = content.trim() || role === "none" ? "" : tidy(attribute(item, "title"));
    return title ? ` ${title} ` : content;
  }

  /**
   * What a control inside a label contributes; undefined for anything else.
   * @param {Described} item
   * @param {string} role
   */
  #embeddedValue(item, role) {
    const { element, tag } = item;
    if (RANGE_ROLES.has(role)) return rangeValue(item) ?? "";
    if (!TEXT_FIELD_ROLES.has(role) && role !== "listbox") return undefined;
    // A field that names itself by `aria-labelledby` gives its label, not its value.
    if (this.#depth === 1 && this.#inReference && dom.matches(element, "[aria-labelledby][aria-label]"))
      return undefined;
    if (tag === "input" || tag === "textarea") return fieldValue(item) ?? "";
    if (tag === "select") return selectedLabels(/** @type {HTMLSelectElement} */ (element)).join(" ");
    const chosen = dom.querySelector(element, "[role=option][aria-selected=true]");
    if (chosen) return this.#ofPart(describe(chosen));
    return role === "listbox" ? "" : this.#content(item, true);
  }

  /**
   * The name that HTML or SVG gives.
   * @param {Described} item
   * @param {string} role
   */
  #native(item, role) {
    const { element, tag } = item;
    if (role === "none") return "";
    if (LABELABLE.has(tag)) {
      const labels = labelsOf(element);
      this.sources.push(...labels);
      const text = labels.map((label) => this.#ofSource(label)).join(" ");
      if (text.trim() || tag !== "input") return text;
      const type = keyword(item, "type");
      if (type === "image") return attribute(item, "alt").trim() || attribute(item, "value");
      if (has(item, "value")) return /^(button|reset|submit)$/.test(type) ? attribute(item, "value") : "";
      return type === "reset" || type === "submit" ? (DEFAULT_BUTTON_LABELS.get(type) ?? "") : "";
    }
    if (tag === "img" || tag === "area") return attribute(item, "alt");
    if (tag === "optgroup" || tag === "option") return /** @type {HTMLOptionElement} */ (element).label;
    const captionTag = CAPTION_TAGS.get(tag) ?? (dom.namespaceURI(element) === SVG_NAMESPACE ? "title" : "");
    const caption = captionTag && dom.querySelector(element, `:scope > ${captionTag}`);
    if (!caption) return attribute(item, "xlink:title");
    this.sources.push(caption);
    return captionTag === "title" ? dom.textContent(caption) : this.#ofPart(describe(caption));
  }

  /**
   * @param {Described} item
   * @param {boolean} visible whether its own text counts, or only descendants that are visible again
   */
  #content(item, visible) {
    const { element, tag } = item;
    if (OPAQUE_TAGS.has(tag) || tag === "select") return "";
    let children = flatChildren(item, host.shadowRoot(element));
    if (tag === "details" && !has(item, "open") && !this.#withHidden) children = summaryOf(children);
    const generates = visible ? styles.couldGenerate(item) : 0;
    let text = generates & Rule.BEFORE ? generatedText(element, "::before") : "";
    for (const child of [...children, ...this.references(item, "aria-owns")]) {
      if (typeof child !== "string") text += this.#ofPart(describe(child));
      else if (visible) text += child;
    }
    return generates & Rule.AFTER ? text + generatedText(element, "::after") : text;
  }
}

/** Elements whose children are not what is shown of them. */
const OPAQUE_TAGS = wordSet("audio br canvas embed frame iframe img input meter progress textarea video");

/**
 * All that a closed `details` shows.
 * @param {(string | Element)[]} children
 */
function summaryOf(children) {
  return children.filter((child) => typeof child !== "string" && dom.localName(child) === "summary").slice(0, 1);
}

/** @param {Described} item */
function isAriaHidden(item) {
  return has(item, "aria-hidden") && keyword(item, "aria-hidden") === "true";
}
