/** @param {PageHost} page */
function setup(page) {
  /**
   * A getter or method as a function of its receiver. A form's fields hide the form's own members, and in Firefox each
   * lookup on a node, and each `instanceof`, costs more than the call.
   * @type {(type: {prototype: object}, name: string) => (target: any, ...args: any[]) => any}
   */
  const member = (type, name) => {
    const found = Object.getOwnPropertyDescriptor(type.prototype, name);
    return Function.prototype.call.bind(found?.get ?? found?.value);
  };
  const [lastChild, previousSibling, nodeType, textOf] = ["lastChild", "previousSibling", "nodeType", "textContent"].map(
    (name) => member(Node, name),
  );
  const [tagOf, checkVisibility, querySelector] = ["localName", "checkVisibility", "querySelector"].map((name) =>
    member(Element, name),
  );
  const [cellIndex, valueOf] = [member(HTMLTableCellElement, "cellIndex"), member(CSSStyleDeclaration, "getPropertyValue")];
  const { ELEMENT_NODE, TEXT_NODE, CDATA_SECTION_NODE } = Node;

  const WITHOUT_TEXT = new Set(["audio", "canvas", "noscript", "script", "style", "title", "video", "desc"]);
  const CONTROLS = new Set(["input", "select", "textarea"]);
  const SET_APART = /^(p|h[1-6]|pre|table|blockquote)$/;

  /** Collects text, putting in only the breaks and marks that text follows. */
  class Writer {
    /** @type {(string | number)[]} text, and the ids of frames */
    parts = [];
    text = "";
    /** Line breaks owed before the next text; -1 at the very start. */
    breaks = -1;
    /** Owed before the next text on its line. */
    gap = "";
    /** Owed at the start of the next line. */
    marker = "";
    inCell = 0;

    /** @param {number} count */
    lineBreak(count) {
      if (this.inCell) this.gap ||= " ";
      else if (this.breaks >= 0) this.breaks = Math.max(this.breaks, count);
    }

    /** @param {string} text */
    verbatim(text) {
      if (!text) return;
      this.text += (this.breaks ? "\n".repeat(Math.max(this.breaks, 0)) + this.marker : this.gap) + text;
      [this.breaks, this.gap, this.marker] = [0, "", ""];
    }

    /** @param {string} text */
    flowing(text) {
      const collapsed = text.replace(/[ \t\n\r\f]+/g, " ");
      if (collapsed.startsWith(" ")) this.gap ||= " ";
      this.verbatim(collapsed.replace(/^ | $/g, ""));
      if (collapsed.endsWith(" ")) this.gap ||= " ";
    }

    /** @param {Element} [frame] */
    flush(frame) {
      if (this.text) this.parts.push(`${this.text}\n`);
      if (frame) this.parts.push(page.handle(frame));
      [this.text, this.breaks] = ["", -1];
    }
  }

  /**
   * @param {Element} element
   * @param {string} tag
   * @returns {Node[]} its children as they are rendered, the last one first
   */
  function rendered(element, tag) {
    const assigned = tag === "slot" && element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    if (assigned.length) return assigned.reverse();
    if (tag === "details" && element instanceof HTMLDetailsElement && !element.open) {
      return [...element.querySelectorAll(":scope > summary:first-of-type")];
    }
    const children = [];
    for (let node = lastChild(page.shadowRoot(element) ?? element); node; node = previousSibling(node)) children.push(node);
    return children;
  }

  /**
   * @param {Element} element
   * @returns {string | undefined} what a form control shows in place of its children
   */
  function shownBy(element) {
    if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((it) => it.label).join(", ");
    if (element instanceof HTMLTextAreaElement) return element.value;
    if (element instanceof HTMLInputElement) return /^(button|submit|reset)$/.test(element.type) ? element.value : "";
    return undefined;
  }

  /**
   * Writes an element's text. It keeps its own stack, since pages can nest deeper than calls can.
   * @param {Writer} out
   * @param {Element} top
   * @param {Element} [except]
   */
  function write(out, top, except) {
    /** @type {(() => void)[]} */
    const steps = [() => enter(top)];
    /** @type {{next: number | undefined, step: number}[]} the lists that are open */
    const lists = [];

    /** @param {Element} element */
    function enter(element) {
      const tag = tagOf(element);
      if (element === except || WITHOUT_TEXT.has(tag)) return;
      const style = getComputedStyle(element);
      const display = valueOf(style, "display");
      if (display !== "contents" && !checkVisibility(element)) return;
      const isVisible = valueOf(style, "visibility") === "visible";
      if (tag === "iframe" || tag === "frame") return out.flush(isVisible ? element : undefined);
      if (tag === "br") return out.lineBreak(1);
      const control = CONTROLS.has(tag) ? shownBy(element) : undefined;
      if (control !== undefined) return out.flowing(isVisible ? ` ${control} ` : "");

      steps.push(open(element, tag, display));
      if (valueOf(style, "content-visibility") === "hidden") return;
      /** @type {boolean | undefined} */
      let collapses;
      for (const child of rendered(element, tag)) {
        const type = nodeType(child);
        if (type === ELEMENT_NODE) steps.push(() => enter(/** @type {Element} */ (child)));
        else if (isVisible && (type === TEXT_NODE || type === CDATA_SECTION_NODE)) {
          collapses ??= valueOf(style, "white-space-collapse") === "collapse";
          steps.push(() => (collapses ? out.flowing(textOf(child)) : out.verbatim(textOf(child))));
        }
      }
    }

    /**
     * Starts an element's box.
     * @param {Element} element
     * @param {string} tag
     * @param {string} display
     * @returns {() => void} what ends it
     */
    function open(element, tag, display) {
      const isCell = (tag === "td" || tag === "th") && element instanceof HTMLTableCellElement;
      if (isCell && !querySelector(element, "table, h1, h2, h3, ul, ol, pre")) {
        if (cellIndex(element) > 0) {
          out.gap ||= " ";
          out.verbatim("|");
        }
        out.gap = " ";
        out.inCell++;
        return () => out.inCell--;
      }
      if (/^(inline|contents|ruby|math)/.test(display)) return () => {};

      const breaks = SET_APART.test(tag) && !lists.length ? 2 : 1;
      const isList = tag === "ul" || tag === "ol";
      out.lineBreak(breaks);
      if (tag === "ol" && element instanceof HTMLOListElement) {
        const first = element.reversed && !element.hasAttribute("start") ? element.children.length : element.start;
        lists.push({ next: first, step: element.reversed ? -1 : 1 });
      } else if (isList) {
        lists.push({ next: undefined, step: 0 });
      }
      const marker = markerOf(element, tag);
      out.marker += marker;
      return () => {
        if (isList) lists.pop();
        if (marker && out.marker.endsWith(marker)) out.marker = out.marker.slice(0, -marker.length);
        out.lineBreak(breaks);
      };
    }

    /**
     * @param {Element} element
     * @param {string} tag
     */
    function markerOf(element, tag) {
      if (/^h[1-6]$/.test(tag)) return `${"#".repeat(Number(tag[1]))} `;
      if (tag !== "li" || !(element instanceof HTMLLIElement)) return "";
      const [list, indent] = [lists.at(-1), "  ".repeat(Math.max(lists.length - 1, 0))];
      if (list?.next === undefined) return `${indent}- `;
      const number = element.hasAttribute("value") ? element.value : list.next;
      list.next = number + list.step;
      return `${indent}${number}. `;
    }

    while (steps.length) steps.pop()?.();
  }

  /** The main landmark, or else an article that stands alone. */
  function mainContent() {
    const visible = (/** @type {string} */ selector) =>
      [...document.querySelectorAll(selector)].filter((element) => checkVisibility(element));
    const articles = visible("article");
    return visible("main, [role=main]")[0] ?? (articles.length === 1 ? articles[0] : undefined);
  }

  return {
    /**
     * @param {number} scope an element, or the document
     * @param {number} maxChars
     * @param {boolean} titled whether a document starts with its title and URL
     */
    read(scope, maxChars, titled) {
      const out = new Writer();
      if (scope === page.handle(document)) {
        if (titled) out.verbatim(`${document.title} (${location.href.slice(0, 300)})`.trim());
        const main = mainContent();
        out.lineBreak(2);
        if (main) write(out, main);
        out.lineBreak(2);
        write(out, document.body ?? document.documentElement, main);
      } else {
        write(out, page.element(scope));
      }
      out.flush();

      /** @type {(string | number)[]} */
      const start = [];
      let length = 0;
      for (const part of out.parts) {
        // A character takes at most two units, so the slice holds enough whole ones.
        if (length <= maxChars) start.push(typeof part === "string" ? part.slice(0, 2 * maxChars + 1).toWellFormed() : part);
        if (typeof part === "string") length += part.length - (part.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
      }
      return { start, length };
    },
  };
}
