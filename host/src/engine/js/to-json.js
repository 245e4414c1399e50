/**
 * Any value as JSON text. It runs in the page's own world, so it leaves JSON, Map and Array.from alone:
 * old libraries replace them.
 * @param {unknown} result
 * @returns {string}
 */
function toJson(result) {
  const MAX_DEPTH = 100;
  const MAX_VALUES = 5_000_000;
  /** @type {unknown[]} */
  const ancestors = [];
  let values = 0;

  /** @param {string} text */
  const quote = (text) =>
    `"${text.replace(/[^ !#-[\]-\uffff]/g, (char) => `\\u${(0x10000 + char.charCodeAt(0)).toString(16).slice(1)}`)}"`;

  /** @param {ArrayLike<unknown>} items */
  const list = (items) => {
    let json = "";
    for (let i = 0; i < items.length; i++) json += (i ? "," : "") + write(items[i]);
    return `[${json}]`;
  };

  /** @param {[unknown, unknown][]} entries */
  const record = (entries) =>
    `{${entries
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${quote(`${key}`)}:${write(value)}`)
      .join(",")}}`;

  /** @param {any} object */
  const compound = (object) => {
    const tag = Object.prototype.toString.call(object).slice(8, -1);
    if (tag === "Window") return quote("[Window]");
    if (tag === "Date") return object.getTime() === object.getTime() ? quote(object.toISOString()) : "null";
    if (tag === "RegExp") return quote(`${object}`);
    if (tag === "Map") return record([...object]);
    if (tag === "Error" || tag === "DOMException") return quote(`${object.name}: ${object.message}`);
    if (tag !== "Object" && typeof object.nodeType === "number") {
      const id = object.nodeType === 1 && object.getAttribute("id");
      return quote(`<${object.nodeName.toLowerCase()}${id ? `#${id}` : ""}>`);
    }
    if (tag === "Array") return list(object);
    if (tag !== "Object" && object[Symbol.iterator]) return list([...object]);
    const keys = Object.keys(object);
    if (tag !== "Object" && !keys.length) {
      if (typeof object.toJSON === "function") return write(object.toJSON());
      for (const key in object) if (typeof object[key] !== "function") keys.push(key);
    }
    return record(keys.map((key) => [key, object[key]]));
  };

  /**
   * @param {unknown} value
   * @returns {string}
   */
  const write = (value) => {
    if (++values > MAX_VALUES) throw new RangeError(`the result has over ${MAX_VALUES} values`);
    if (typeof value === "string" || typeof value === "bigint") return quote(`${value}`);
    if (typeof value === "boolean" || (typeof value === "number" && value - value === 0)) return `${value}`;
    if (typeof value !== "object" || value === null) return "null";
    if (ancestors.includes(value)) return quote("[Circular]");
    if (ancestors.length === MAX_DEPTH) return quote("[Too deep]");
    ancestors.push(value);
    const json = compound(value);
    ancestors.pop();
    return json;
  };

  return write(result);
}
