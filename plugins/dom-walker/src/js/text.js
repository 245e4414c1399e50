// The text of a part of the mirror.

/**
 * Text as it is laid out on one line.
 * @param {Mirror} item
 */
function flowText(item) {
  if (item.tag === "br") return " ";
  let text = item.before;
  for (const child of item.children) text += typeof child === "string" ? child : flowText(child);
  text += item.after;
  return item.look & (Look.BLOCK | Look.SPACED) ? ` ${text} ` : text;
}

/**
 * The text of code or of an editor, with its lines and indentation.
 * @param {Mirror} root
 */
function verbatimText(root) {
  let text = "";
  // A block's edge ends the line only if more follows, and so does a `br` at the end of a block.
  let lineEnded = false;
  /** @param {Mirror} item */
  const add = (item) => {
    for (const child of item.children) {
      if (typeof child === "string") {
        const lineStart = lineEnded || text === "" || text.endsWith("\n");
        const piece = lineStart && !(item.look & Look.KEEPS_SPACES) ? child.replace(/^ /, "") : child;
        if (piece) [text, lineEnded] = [text + (lineEnded ? "\n" : "") + piece, false];
      } else if (child.tag === "br") {
        if (lineEnded) text += "\n";
        lineEnded = true;
      } else if (!(child.context & ~root.context & Context.ARIA_HIDDEN)) {
        const block = child.look & Look.BLOCK;
        if (block && text && !text.endsWith("\n")) lineEnded = true;
        add(child);
        if (block && text && !text.endsWith("\n")) lineEnded = true;
      }
    }
  };
  add(root);
  return text.replaceAll("\u00a0", " ").replace(/[\u200b\ufeff]/g, "");
}

/**
 * The visible text of a control that its name does not include, as when `aria-label` replaces it.
 * @param {Mirror} root
 */
function textBeyondName(root) {
  const name = root.name.toLowerCase();
  /** @type {string[]} */
  const pieces = [];
  /** @param {Mirror} item */
  const add = (item) => {
    for (const child of item.children) {
      if (typeof child !== "string") add(child);
      else if (WORD_CHARACTER.test(child) && !name.includes(tidy(child).toLowerCase())) pieces.push(child);
    }
  };
  add(root);
  return tidy(pieces.join(" "));
}
