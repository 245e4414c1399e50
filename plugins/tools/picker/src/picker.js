/** @typedef {{state: "waiting" | "cancelled"} | {state: "picked", element: number, selector: string}} Progress */

/** @param {PageHost} page */
function setup(page) {
  /** How long one `wait` lasts. The overlay goes by itself if no other follows, as when the call is cancelled. */
  const TURN_MS = 1000;
  const STANDARD_ROLE = "[role], a[href], button, input:not([type=file]), select, textarea, img, h1, h2, h3, h4, h5, h6";
  const SECRET = "[type=password], [autocomplete*=password], [autocomplete*=one-time-code], [autocomplete*=cc-]";
  const { getAttribute, matches } = Element.prototype;

  /** @type {{outcome: Promise<Progress>, close: () => void} | undefined} */
  let overlay;
  let abandonment = 0;

  /**
   * The shortest path that matches only this element in its own tree.
   * @param {Element} element
   */
  function selectorOf(element) {
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    const unique = (/** @type {string} */ selector) => root.querySelectorAll(selector).length === 1;
    let below = "";
    for (let /** @type {Element | null} */ step = element; step; step = step.parentElement) {
      const [tag, id] = [CSS.escape(step.localName), getAttribute.call(step, "id")];
      const names = id ? [`#${CSS.escape(id)}`] : [];
      for (const attribute of ["data-testid", "name"]) {
        const value = getAttribute.call(step, attribute);
        if (value) names.push(`${tag}[${attribute}="${CSS.escape(value)}"]`);
      }
      const named = names.map((name) => name + below).find(unique);
      if (named) return named;
      const alike = [...(step.parentNode?.children ?? [])].filter((sibling) => sibling.localName === step?.localName);
      below = ` > ${tag}${alike.length > 1 ? `:nth-of-type(${alike.indexOf(step) + 1})` : ""}${below}`;
    }
    return below.slice(" > ".length);
  }

  /**
   * @param {MouseEvent} event
   * @param {Element} cover
   */
  function elementUnder({ clientX, clientY }, cover) {
    let found = document.elementsFromPoint(clientX, clientY).find((element) => element !== cover);
    for (;;) {
      const root = found && page.shadowRoot(found);
      const inner = root?.elementsFromPoint(clientX, clientY).find((element) => root.contains(element));
      if (!inner) return found;
      found = inner;
    }
  }

  /** @param {string} style */
  function box(style) {
    const element = document.createElement("div");
    element.style.cssText = `all:initial;position:fixed;box-sizing:border-box;${style}`;
    return element;
  }

  function show() {
    const cover = box("inset:0;cursor:crosshair");
    const outline = box("pointer-events:none;outline:2px solid #1a73e8;background:#1a73e833");
    const hint = box("pointer-events:none;top:8px;left:8px;padding:6px 12px;background:#202124;color:#fff;font:14px sans-serif");
    hint.textContent = "Click an element, or press Escape";
    cover.append(outline, hint);
    cover.popover = "manual";
    // Everything outside a modal dialog is inert.
    ([...document.querySelectorAll("dialog:modal")].at(-1) ?? document.documentElement).append(cover);
    cover.showPopover();

    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    const close = () => {
      listening.abort();
      cover.remove();
    };
    page.signal.addEventListener("abort", close, options);
    /** @param {Event} event */
    const swallow = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
    for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup"]) addEventListener(type, swallow, options);
    const highlight = (/** @type {MouseEvent} */ event) => {
      const { left, top, width, height } = elementUnder(event, cover)?.getBoundingClientRect() ?? new DOMRect();
      Object.assign(outline.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    };
    addEventListener("mousemove", highlight, options);

    /** @type {Promise<Progress>} */
    const outcome = new Promise((resolve) => {
      /** @type {(event: Event, progress: Progress) => void} */
      const finish = (event, progress) => {
        swallow(event);
        close();
        resolve(progress);
      };
      const pick = (/** @type {MouseEvent} */ event) => {
        // Only a person picks; the page's own clicks do not count.
        const element = event.isTrusted && elementUnder(event, cover);
        if (!element) return;
        cover.remove();
        finish(event, { state: "picked", element: page.handle(element), selector: selectorOf(element) });
      };
      addEventListener("click", pick, options);
      addEventListener("keydown", (event) => event.key === "Escape" && finish(event, { state: "cancelled" }), options);
    });
    return { outcome, close };
  }

  function hide() {
    overlay?.close();
    overlay = undefined;
  }

  return {
    /** @param {number} id */
    handles(id) {
      const element = page.element(id);
      return {
        css: selectorOf(element),
        testid: getAttribute.call(element, "data-testid") || undefined,
        standard_role: matches.call(element, STANDARD_ROLE),
        secret: matches.call(element, SECRET),
      };
    },

    /**
     * @param {boolean} first whether this starts a new pick
     * @returns {Promise<Progress>}
     */
    wait(first) {
      if (first) hide();
      overlay ??= show();
      clearTimeout(abandonment);
      abandonment = setTimeout(hide, 3 * TURN_MS);
      /** @type {Promise<Progress>} */
      const turn = new Promise((resolve) => setTimeout(() => resolve({ state: "waiting" }), TURN_MS));
      return Promise.race([overlay.outcome, turn]);
    },
  };
}
