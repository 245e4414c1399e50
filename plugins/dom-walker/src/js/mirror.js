// A copy of what matters about each element. It is kept between calls, so that only what changed is read again.

/** What an element passes down besides its look. */
const Context = {
  ARIA_HIDDEN: 1 << 0,
  DISABLED: 1 << 1,
  IN_CONTROL: 1 << 2,
  IN_EDITOR: 1 << 3,
  IN_SELECT: 1 << 4,
};

/** The most elements that one call reads. */
const ELEMENT_LIMIT = 100_000;
/** Below this depth, wrappers are passed through. That bounds every recursion here. */
const WRAPPER_DEPTH_LIMIT = 150;
/** The host attaches nodes below depth 200 elsewhere, where later changes could not find them. */
const DEPTH_LIMIT = 190;
/** A clickable element with no role is named by its text up to this length. */
const SHORT_TEXT = 100;
const SHADOW_HOST_TAGS = wordSet(
  "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span",
);
/** @type {never[]} */
const NONE = [];

/** The state of the current call. */
const pass = {
  serial: 0,
  elementsLeft: 0,
  /** Some wrappers have no mirror, so changes inside them cannot be placed. */
  flattened: false,
  /** @type {(root: ShadowRoot) => void} */
  onShadowRoot: () => {},
};

class Mirror {
  /** @type {string[]} */
  attributeNames = NONE;
  depth = 0;
  /** @type {(string | Mirror)[]} */
  children = NONE;
  /** @type {ShadowRoot | null} */
  shadow = null;
  /** See `Traits`. */
  ownBits = 0;
  guards = "";
  /** The rules that could apply to it, and the place of its children. */
  mask = 0;
  scope = styles.outermost;
  look = 0;
  context = 0;
  before = "";
  after = "";
  /** See `controlState`. */
  state = "";
  hasAria = false;
  isEditor = false;
  draggable = false;
  scrollable = false;
  /** A custom or empty element, which may yet be given a shadow root. */
  mayGainShadow = false;

  /** Whether it has a node of its own in the tree. If not, its content is its parent's. */
  isNode = false;
  role = "generic";
  name = "";
  actionable = false;
  /** @type {string[]} */
  attributes = NONE;
  /** @type {string | null} the text that stands for all its children */
  leafText = null;
  /** @type {(Element | null)[]} see `Naming.sources` */
  sources = NONE;
  /** Its share of an ancestor's name is just its visible text. */
  plain = true;
  /** Something below it is more than text and layout. */
  rich = false;
  holdsControls = false;

  /** Of it and all below it: the elements, the scroll containers, and what could change them. See `sumUp`. */
  size = 1;
  scrollers = 0;
  reach = 0;

  /** The pass that last read it. */
  readIn = 0;
  /** The host's copy of it is out of date. */
  unsent = true;
  /** Marks the last time that its children were written out, and that it was written as a child. */
  stamp = 0;
  writtenUnder = -1;

  /**
   * @param {Element} element
   * @param {Mirror | null} parent
   */
  constructor(element, parent) {
    this.element = element;
    this.parent = parent;
    /** @type {string} */
    this.tag = dom.localName(element);
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** Reads the element and all below it. */
  build() {
    this.inspect();
    this.readChildren(null);
    this.finish();
    this.sumUp();
    return this;
  }

  /** Notes what an update needs to know to pass over this element and all below it. */
  sumUp() {
    let size = 1;
    let scrollers = this.look & SCROLLS ? 1 : 0;
    let reach = reachOf(this);
    for (const child of this.children) {
      if (typeof child === "string") continue;
      size += child.size;
      scrollers += child.scrollers;
      reach |= child.reach;
    }
    this.size = size;
    this.scrollers = scrollers;
    this.reach = reach;
  }

  /** Reads the element itself. */
  inspect() {
    const { element, tag, parent } = this;
    this.readIn = pass.serial;
    if (NEVER_RENDERED.has(tag)) return;
    this.attributeNames = dom.getAttributeNames(element);
    this.shadow = this.currentShadow();
    if (this.shadow) pass.onShadowRoot(this.shadow);
    const { bits, guards } = styles.traits(this);
    this.ownBits = bits | (this.shadow || parent?.tag === "slot" ? styles.acrossShadow : 0);
    if (tag === "dialog") this.ownBits |= Rule.ON_ANYTHING;
    this.guards = tag === "slot" ? guards + ANY_PARENT : guards;
    this.place();
    this.look = this.currentLook();
    this.hasAria = this.attributeNames.some(isAriaAttribute);
    const offered = this.look & Look.VISIBLE || (tag === "input" && this.#isOfferedUnseen());
    this.before = this.generated(Rule.BEFORE);
    this.after = this.generated(Rule.AFTER);
    if (FORM_CONTROLS.has(tag)) this.state = controlState(this);

    const inherited = parent?.context ?? 0;
    const role = roleOf(this);
    this.role = role === "none" ? "generic" : role;
    this.isEditor = !(inherited & Context.IN_EDITOR) && isEditingHost(this);
    this.context = inherited | this.#ownContext();
    this.scrollable = this.currentlyScrollable();
    const gained = this.look & ~(parent?.look ?? 0);
    this.draggable = Boolean(gained & Look.GRAB) || keyword(this, "draggable") === "true";
    this.actionable = Boolean(offered) && this.#isActionable(inherited);
    this.isNode = Boolean(offered) && (this.actionable || this.#isStructure(inherited));
  }

  /** Works out which rules could apply, given its ancestors. */
  place() {
    const around = this.parent?.scope ?? styles.outermost;
    this.mask = this.ownBits | styles.bitsIn(around, this.tag);
    this.scope = styles.inside(around, this.guards);
  }

  get #canHostShadow() {
    return SHADOW_HOST_TAGS.has(this.tag) || this.tag.includes("-");
  }

  currentShadow() {
    return this.#canHostShadow ? host.shadowRoot(this.element) : null;
  }

  /** Only the host can find a closed root. A custom element is likely to have one, and so is a tall empty box. */
  suspectShadow() {
    const { element } = this;
    host.suspect(
      element,
      this.mayGainShadow && (this.tag.includes("-") || dom.getBoundingClientRect(element).height > 0),
    );
  }

  currentLook() {
    return lookOf(this, this.mask, this.parent?.look ?? 0);
  }

  currentlyScrollable() {
    if (!(this.look & SCROLLS) || FORM_CONTROLS.has(this.tag) || this.tag === "html") return false;
    // The body's overflow usually belongs to the viewport.
    if (this.tag === "body" && this.parent && valueOf(styleOf(this.parent.element), "overflow") === "visible")
      return false;
    return overflows(this.element, this.look);
  }

  /** @param {number} which `Rule.BEFORE` or `Rule.AFTER` */
  generated(which) {
    if (!(this.mask & which) || !(this.look & Look.VISIBLE) || OPAQUE_TAGS.has(this.tag)) return "";
    return generatedText(this.element, which === Rule.BEFORE ? "::before" : "::after");
  }

  /** Pages hide these inputs and show a label or a button in their place. */
  #isOfferedUnseen() {
    const type = keyword(this, "type");
    if (!this.parent || !(this.parent.look & Look.VISIBLE)) return false;
    if (type !== "checkbox" && type !== "radio") return type === "file";
    return labelsOf(this.element).some((label) => dom.checkVisibility(label, WITH_VISIBILITY));
  }

  #ownContext() {
    const { tag } = this;
    let context = this.isEditor ? Context.IN_EDITOR : tag === "select" ? Context.IN_SELECT : 0;
    if (tag === "label" || (tag !== "summary" && LEAF_CONTROL_ROLES.has(this.role))) context |= Context.IN_CONTROL;
    if (!this.hasAria) return context;
    if (isAriaHidden(this)) context |= Context.ARIA_HIDDEN;
    return keyword(this, "aria-disabled") === "true" ? context | Context.DISABLED : context;
  }

  /** @param {number} inherited */
  #isActionable(inherited) {
    const { tag, role, parent } = this;
    if (inherited & Context.IN_SELECT) return role === "option" && this.#isInListBox();
    if (CONTROL_ROLES.has(role) || MEDIA_TAGS.has(tag) || this.isEditor || this.scrollable) return true;
    if (tag === "a" && (has(this, "href") || has(this, "onclick"))) return true;
    if (LABELABLE.has(tag) && !RANGE_ROLES.has(role) && tag !== "output") return true;
    if (inherited & (Context.IN_CONTROL | Context.IN_EDITOR) || !parent || tag === "body") return false;
    if (this.draggable) return true;
    if (tag === "label") return this.#standsInForControl();
    const pointerStarts =
      !(parent.look & Look.POINTER) || parent.tag === "body" || role === "listitem" || role === "row";
    if (this.look & Look.POINTER && pointerStarts) return true;
    if (this.ownBits & CALLED_CLICKABLE) return true;
    if (role === "gridcell" || role === "row") return has(this, "tabindex") || has(this, "aria-selected");
    return has(this, "tabindex") && Number.parseInt(attribute(this, "tabindex"), 10) >= 0;
  }

  #isInListBox() {
    let select = this.parent;
    while (select && select.tag !== "select") select = select.parent;
    return select?.role === "listbox";
  }

  /** A label needs a ref only where its control has none. */
  #standsInForControl() {
    const { control } = /** @type {HTMLLabelElement} */ (this.element);
    if (!control) return Boolean(this.look & Look.POINTER) || has(this, "onclick");
    const around = parentOf(control);
    return !dom.checkVisibility(control) && Boolean(around) && !dom.checkVisibility(around);
  }

  /** @param {number} inherited */
  #isStructure(inherited) {
    const { role, tag } = this;
    if (inherited & Context.IN_SELECT) return role === "option" || role === "group";
    if (role === "img" && this.context & Context.ARIA_HIDDEN) return false;
    if (this.look & Look.BLOCK || !PHRASING_ROLES.has(role) || tag === "label" || has(this, "inert")) return true;
    return this.hasAria && (has(this, "aria-live") || has(this, "aria-label"));
  }

  /** @param {Map<Element, Mirror> | null} reusable mirrors of children that need not be read again */
  readChildren(reusable) {
    const { tag, look } = this;
    this.children = NONE;
    if (!look || look & Look.SKIPS_CONTENT || OPAQUE_TAGS.has(tag) || tag === "option") return;
    let found = flatChildren(this, this.shadow);
    if (tag === "details" && !has(this, "open")) found = summaryOf(found);
    if (this.depth >= WRAPPER_DEPTH_LIMIT)
      found = this.depth < DEPTH_LIMIT ? unwrapped(found) : ["[cut: nested too deeply]"];
    const showsText = look & Look.VISIBLE && !(this.context & Context.IN_SELECT);
    /** @type {(string | Mirror)[]} */
    const children = [];
    for (const child of found) {
      if (typeof child === "string") {
        if (showsText) children.push(look & Look.KEEPS_SPACES ? child : laidOut(child, look));
      } else {
        const mirror = reusable?.get(child) ?? (pass.elementsLeft-- > 0 ? new Mirror(child, this).build() : null);
        if (mirror) children.push(mirror);
      }
    }
    this.children = children;

    const suspect = !this.shadow && this.#canHostShadow;
    this.mayGainShadow = suspect && (tag.includes("-") || (found.every(isBlank) && !this.before && !this.after));
    if (suspect) this.suspectShadow();
  }

  /** Works out what depends on the children and on other elements: the name, the states and the shape of its node. */
  finish() {
    const { tag, role } = this;
    let [plain, rich, holdsControls, holdsNodes] = [true, false, false, false];
    for (const child of this.children) {
      if (typeof child === "string") continue;
      plain &&= child.plain;
      holdsControls ||= child.holdsControls || child.actionable || (child.isNode && child.role === "iframe");
      rich ||=
        child.rich || (child.isNode && child.role !== "generic" && child.role !== "img" && child.role !== "paragraph");
      holdsNodes ||= child.isNode || !child.plain;
    }
    this.holdsControls = holdsControls;
    this.rich = rich || holdsControls;
    this.plain = plain && this.#lendsOnlyText();
    this.unsent = true;
    this.name = "";
    this.leafText = null;
    this.sources = NONE;
    this.attributes = NONE;
    if (!this.isNode) return;

    const isCell = CELL_ROLES.has(role);
    const simple = !this.rich && !this.isEditor && !this.scrollable;
    // Rows and cells with more than text in them would repeat all their content.
    let fromContent = NAMED_FROM_CONTENT.has(role) && role !== "row" && !(isCell && (holdsNodes || this.rich));
    fromContent ||= this.actionable && role === "generic" && simple && tidy(flowText(this)).length <= SHORT_TEXT;
    const authored = this.hasAria || has(this, "title") || LABELABLE.has(tag) || CAPTION_TAGS.has(tag);
    if (
      !fromContent &&
      !authored &&
      !this.actionable &&
      PASSIVE_ROLES.has(role) &&
      tag !== "label" &&
      !has(this, "inert")
    ) {
      if (tag === "pre" && !holdsControls) this.leafText = verbatimText(this);
      return;
    }

    const naming = new Naming();
    const quick = plain && !has(this, "aria-owns");
    this.name = naming.name(this, role, fromContent && (!quick || (() => flowText(this))));
    if (fromContent && !this.name && !this.rich) this.name = tidy(flowText(this));
    this.attributes = attributesOf(this, naming);
    this.sources = naming.sources;
    if (fromContent && !this.rich) this.leafText = quick && !authored ? "" : textBeyondName(this);
    else if (tag === "pre" && !holdsControls && !this.isEditor) this.leafText = verbatimText(this);
    else if (tag === "svg" && role === "img" && !holdsControls) this.leafText = textBeyondName(this);
    if (this.actionable && !this.name && !this.rich && !this.isEditor && !tidy(flowText(this))) {
      const hint = hintOf(this);
      if (hint) this.attributes.push("hint", hint);
    }
  }

  #lendsOnlyText() {
    const { tag, role } = this;
    if (!this.look) return !NEVER_RENDERED.has(tag) || tag !== "title";
    if (this.hasAria && this.attributeNames.some((name) => /^aria-(label|hidden|owns)/.test(name))) return false;
    if (LABELABLE.has(tag) || CAPTION_TAGS.has(tag) || (OPAQUE_TAGS.has(tag) && tag !== "br")) return false;
    if (role !== "generic" && (RANGE_ROLES.has(role) || role === "listbox" || SUBMENU_ROLES.has(role))) return false;
    return !has(this, "title") || !this.children.every((child) => typeof child !== "string" || isBlank(child));
  }
}

/** Roles that have neither a name nor a state unless attributes give them one. */
const PASSIVE_ROLES = wordSet("blockquote cell code definition generic list listitem paragraph row rowgroup term");

/** @param {string} name */
function isAriaAttribute(name) {
  return name.startsWith("aria-");
}

/** @param {string | Element} child */
function isBlank(child) {
  return typeof child === "string" && child.trim() === "";
}

/**
 * Text with its white space collapsed as CSS does. No-break spaces stay: editors indent with them.
 * @param {string} text
 * @param {number} look
 */
function laidOut(text, look) {
  return text.replace(look & Look.KEEPS_LINES ? /[ \t\r\f]+/g : /[\t\n\r\f][ \t\n\r\f]*| [ \t\n\r\f]+/g, " ");
}

/**
 * The children with every wrapper among them replaced by its content, however deep.
 * @param {(string | Element)[]} children
 */
function unwrapped(children) {
  pass.flattened = true;
  const found = [];
  const stack = children.toReversed();
  for (let child = stack.pop(); child !== undefined; child = stack.pop()) {
    const item = typeof child !== "string" && dom.firstElementChild(child) ? describe(child) : null;
    if (item && !CONTROL_ROLES.has(roleOf(item)) && showsContent(item.element)) {
      for (const inner of flatChildren(item, host.shadowRoot(item.element)).reverse()) stack.push(inner);
    } else {
      found.push(child);
    }
  }
  return found;
}
