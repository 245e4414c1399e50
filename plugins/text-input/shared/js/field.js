// Checks, focuses and reads the field that text is written into.

/** Inputs that take a value and no text, each with an example of its format. */
const PICKED = new Map([
  ["date", "2031-04-09"],
  ["time", "14:30"],
  ["datetime-local", "2031-04-09T14:30"],
  ["month", "2031-04"],
  ["week", "2031-W15"],
  ["color", "#1a2b3c"],
  ["range", "50"],
]);
/** What to use for controls that take no text. */
const OTHER_TOOLS = new Map([
  ["checkbox", "click"],
  ["radio", "click"],
  ["button", "click"],
  ["submit", "click"],
  ["reset", "click"],
  ["image", "click"],
  ["file", "file_upload"],
  ["select-one", "select_option"],
  ["select-multiple", "select_option"],
]);
/** Code editors, and the elements that they draw their lines in. Most take keys through a hidden field. */
const CODE_EDITORS = ".cm-editor,.CodeMirror,.monaco-editor,.ace_editor";
const CODE_LINES = ".cm-line,.CodeMirror-code .CodeMirror-line,.view-lines .view-line,.ace_text-layer .ace_line";
const NOT_CONTENT = ".cm-placeholder,.cm-widgetBuffer,[data-slate-placeholder],[contenteditable=false][aria-hidden=true]";

/** @param {PageHost} page */
function setup(page) {
  /** @type {WeakMap<Element, string>} */
  const written = new WeakMap();

  /**
   * @param {number} id
   * @param {string} text
   * @param {boolean} byKeys
   * @returns {string} the JSON of a `Prepared`
   */
  function prepare(id, text, byKeys) {
    const field = /** @type {HTMLInputElement} */ (page.element(id));
    const isNative = field instanceof HTMLInputElement || /** @type {Element} */ (field) instanceof HTMLTextAreaElement;
    refuseIfUnwritable(field, isNative);
    const example = isNative ? PICKED.get(field.type) : undefined;
    if (example && byKeys) throw page.failure("InvalidArgument", "takes no keys; leave out press_sequentially");
    if ((example || field.type === "number") && !accepts(field.type, text)) {
      throw page.failure("InvalidArgument", `takes a value such as ${example ?? "12.5"}`);
    }
    field.focus();
    // Text would go to whatever has the focus instead.
    if (/** @type {Document | ShadowRoot} */ (field.getRootNode()).activeElement !== field && document.designMode !== "on") {
      throw page.failure("NotEditable", "does not keep the focus; click it, then type into what opens");
    }
    written.set(field, text);
    if (example) {
      field.value = text;
      field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
      field.dispatchEvent(new Event("change", { bubbles: true }));
      return '"done"';
    }
    if (!isNative) getSelection()?.selectAllChildren(field);
    if (!isNative || codeEditorOf(field)) return '"editor"';
    field.select();
    return '"field"';
  }

  /**
   * @param {HTMLInputElement} field
   * @param {boolean} isNative
   */
  function refuseIfUnwritable(field, isNative) {
    const tool = field instanceof HTMLFormElement ? undefined : OTHER_TOOLS.get(field.type);
    if (tool) throw page.failure("NotEditable", `takes no text; use ${tool}`);
    if (!isNative && field.isContentEditable !== true && !Reflect.get(field, "editContext")) {
      throw page.failure("NotEditable", "is not a field or an editor");
    }
    if (field.readOnly || field.ariaReadOnly === "true") throw page.failure("NotEditable", "is read-only");
  }

  /**
   * `execCommand` fires no `beforeinput`, which is all that some editors listen to.
   * @param {number} id
   * @param {string} text
   */
  function insert(id, text) {
    const init = { inputType: "insertText", data: text, bubbles: true, cancelable: true, composed: true };
    if (page.element(id).dispatchEvent(new InputEvent("beforeinput", init))) {
      Document.prototype.execCommand.call(document, "insertText", false, text);
    }
    return null;
  }

  /** @param {number} id */
  function read(id) {
    const field = page.element(id);
    const editor = codeEditorOf(field);
    if (editor) return codeOf(editor, written.get(field) ?? "");
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return field.value;
    return linesOf(field).join("\n");
  }

  return { prepare, insert, read, nextFrame: page.nextFrame };
}

/**
 * Whether the browser takes the text as a value of this type, and does not drop it or put in a default.
 * @param {string} type
 * @param {string} text
 */
function accepts(type, text) {
  if (type === "color") return /^#[0-9a-f]{6}$/i.test(text);
  const probe = document.createElement("input");
  probe.type = type === "range" ? "number" : type;
  probe.value = text;
  return probe.value !== "" || (text === "" && type !== "range");
}

/**
 * @param {Element} field
 * @returns {Element | null} null also for the editor's own search box
 */
function codeEditorOf(field) {
  return field instanceof HTMLInputElement ? null : field.closest(CODE_EDITORS);
}

/**
 * An editor draws only the lines near the cursor. If those are how the written text ends, it is taken to hold it all.
 * @param {Element} editor
 * @param {string} written
 */
function codeOf(editor, written) {
  const lines = [...editor.querySelectorAll(CODE_LINES)].map((line) => ({ line, top: line.getBoundingClientRect().top }));
  const drawn = lines.sort((a, b) => a.top - b.top).map(({ line }) => linesOf(line).join("")).join("\n");
  return lines.length > 10 && written.endsWith(drawn) ? written : drawn;
}

/**
 * The text of an editable element, with a line for each block and each line break.
 * @param {Element} root
 */
function linesOf(root) {
  const lines = [""];
  let isOpen = false;
  const endLine = () => {
    lines.push("");
    isOpen = false;
  };
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) {
      lines[lines.length - 1] += node.data.replace(/\u00a0/g, " ").replace(/[\u200b\ufeff]/g, "");
      isOpen = true;
    } else if (node instanceof HTMLBRElement) endLine();
    else if (node instanceof Element && !node.matches(NOT_CONTENT)) {
      const display = getComputedStyle(node).display;
      const isBlock = !/^(inline|contents|none)/.test(display);
      if (isBlock && isOpen) endLine();
      if (display !== "none") node.childNodes.forEach(visit);
      if (isBlock && isOpen) endLine();
    }
  };
  root.childNodes.forEach(visit);
  return isOpen ? lines : lines.slice(0, -1);
}
