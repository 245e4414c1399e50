// Writes the mirror out for `decode.rs`: a line for each node, with tabs between its depth, id, role, whether it is
// actionable, its name, and the names and values of its attributes.

let lastStamp = 0;

class Output {
  #lines = "";
  /** The words since the last node. */
  #run = "";
  #runDepth = 0;
  /** The run continues a line, so that white space at its start is no indentation. */
  #midLine = false;
  /** The next words are in another box than the last. */
  #atEdge = false;

  /**
   * @param {number} depth
   * @param {number} id
   * @param {string} role
   * @param {string} name
   * @param {boolean} actionable
   * @param {string[]} attributes
   */
  node(depth, id, role, name, actionable = false, attributes = NONE) {
    let line = `${depth}\t${id}\t${role}\t${actionable ? "1" : ""}\t${name && escapeField(name)}`;
    for (const field of attributes) line += `\t${escapeField(field)}`;
    this.#lines += `${line}\n`;
  }

  /**
   * An element that has a node, and all below it.
   * @param {Mirror} item
   * @param {number} depth
   * @param {boolean} known whether the host has it in this very place
   */
  element(item, depth, known) {
    const id = host.handle(item.element);
    if (known && !item.unsent) return this.node(depth, id, "unchanged", "");
    const previous = known ? item.stamp : -2;
    item.stamp = ++lastStamp;
    item.unsent = false;
    this.node(depth, id, item.role, item.name, item.actionable, item.attributes);
    if (item.leafText !== null) return this.#text(depth + 1, trimLines(item.leafText));
    if (item.isEditor) return this.#controlsWithin(item, depth + 1);
    this.#midLine = false;
    this.content(item, depth + 1, item.stamp, previous);
    this.#endRun();
  }

  /**
   * @param {Mirror} item
   * @param {number} depth
   * @param {number} stamp of the node that this content goes under
   * @param {number} previous that node's stamp when the host last got it
   */
  content(item, depth, stamp, previous) {
    if (item.before && WORD_CHARACTER.test(item.before)) this.#addWords(depth, item.before, 0);
    for (const child of item.children) {
      if (typeof child === "string") {
        this.#addWords(depth, child, item.look);
      } else if (child.isNode) {
        this.#endRun();
        const known = child.writtenUnder === previous;
        child.writtenUnder = stamp;
        this.element(child, depth, known);
        this.#midLine = !(child.look & Look.BLOCK);
      } else if (child.tag === "br" && child.look) {
        if (item.look & Look.KEEPS_SPACES) this.#addWords(depth, "\n", item.look);
        else this.#endRun();
      } else if (child.look) {
        const apart = child.look & (Look.SPACED | Look.BLOCK);
        if (apart) this.#atEdge = true;
        this.content(child, depth, stamp, previous);
        if (apart) this.#atEdge = true;
      }
    }
    if (item.after && WORD_CHARACTER.test(item.after)) this.#addWords(depth, item.after, 0);
  }

  /**
   * An editor's text is its value, so only what can be acted on is listed below it.
   * @param {Mirror} item
   * @param {number} depth
   */
  #controlsWithin(item, depth) {
    for (const child of item.children) {
      if (typeof child === "string") continue;
      if (child.actionable) this.element(child, depth, false);
      else if (child.holdsControls) this.#controlsWithin(child, depth);
    }
  }

  /**
   * @param {number} depth
   * @param {string} text
   * @param {number} look
   */
  #addWords(depth, text, look) {
    const doubled = !(look & Look.KEEPS_SPACES) && text[0] === " " && (this.#run === "" || this.#run.endsWith(" "));
    if (this.#atEdge && /^[^\s.,;:!?)]/.test(text) && /[^\s(]/.test(this.#run.slice(-1))) this.#run += " ";
    this.#atEdge = false;
    this.#run += doubled ? text.slice(1) : text;
    this.#runDepth = depth;
  }

  #endRun() {
    if (!this.#run) return;
    const text = this.#run.replace(/[\ue000-\uf8ff\u00ad\u200b]/g, "");
    const indented = !this.#midLine && text[0] !== "\u00a0";
    this.#text(this.#runDepth, (indented ? trimLines(text) : text.trim()).replaceAll("\u00a0", " "));
    this.#run = "";
    this.#midLine = false;
  }

  /**
   * @param {number} depth
   * @param {string} text
   */
  #text(depth, text) {
    if (text) this.node(depth, 0, "text", text);
  }

  toString() {
    this.#endRun();
    return this.#lines.toWellFormed();
  }
}

/**
 * Drops blank lines at either end, and keeps the first line's indentation.
 * @param {string} text
 */
function trimLines(text) {
  return text && text.trimEnd().replace(/^\s*\n/, "");
}

/** @type {Record<string, string>} */
const FIELD_ESCAPES = { "\t": "\u0001", "\n": "\u0002", "\u0001": "\ufffd", "\u0002": "\ufffd" };
const FIELD_ESCAPED = new RegExp(`[${Object.keys(FIELD_ESCAPES).join("")}]`, "g");

/** @param {string} text */
function escapeField(text) {
  return text.replace(FIELD_ESCAPED, (character) => FIELD_ESCAPES[character]);
}
