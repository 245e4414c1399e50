// The functions that `lib.rs` calls.

/** @param {PageHost} page */
function setup(page) {
  host = page;
  const tracker = new Tracker();
  let title = "";
  let stamp = -2;
  let cut = false;

  function write() {
    const output = new Output();
    const previous = stamp;
    stamp = ++lastStamp;
    title = tidy(ofRoot(document, "title"));
    output.node(0, host.handle(document), "document", title);
    const { root } = tracker;
    if (root?.isNode) {
      const known = root.writtenUnder === previous;
      root.writtenUnder = stamp;
      output.element(root, 1, known);
    } else if (root) {
      output.content(root, 1, stamp, previous);
      root.unsent = false;
    }
    cut ||= pass.elementsLeft < 0;
    return output.toString() + (cut ? cutNote() : "");
  }

  return {
    read() {
      if (cut || !tracker.update(true)) tracker.read();
      cut = false;
      // The host wants every node, so it is taken to have none.
      stamp = -2;
      return write();
    },

    /** `!` asks for a `read`. */
    changes() {
      if (!tracker.update(false)) return "!";
      return tracker.root?.unsent || title !== tidy(ofRoot(document, "title")) ? write() : "";
    },

    /** @param {number} id */
    subtree(id) {
      const element = host.element(id);
      labelsByRoot.clear();
      styles.refresh(document);
      beginPass((root) => styles.refresh(root));
      const item = new Mirror(element, mirrorOfAncestors(element)).build();
      const shown = item.isNode || item.look & Look.VISIBLE;
      const naming = new Naming();
      if (shown) item.name = naming.name(item, item.role, NAMED_FROM_CONTENT.has(item.role)) || item.name;
      item.attributes = attributesOf(item, naming);
      if (item.role === "link" && has(item, "href")) item.attributes.push("url", attribute(item, "href"));
      const output = new Output();
      output.element(item, 0, false);
      return output.toString() + (pass.elementsLeft < 0 ? cutNote() : "");
    },
  };
}

function cutNote() {
  const output = new Output();
  output.node(1, 0, "text", `[cut: only the first ${ELEMENT_LIMIT} elements were read; a selector reaches the rest]`);
  return output.toString();
}

/**
 * The parent's mirror, with what it inherits but without children.
 * @param {Element} element
 */
function mirrorOfAncestors(element) {
  const ancestors = [];
  /** @param {Element} inner */
  const above = (inner) => dom.assignedSlot(inner) ?? parentOf(inner);
  for (let ancestor = above(element); ancestor; ancestor = above(ancestor)) ancestors.push(ancestor);
  /** @type {Mirror | null} */
  let parent = null;
  for (const ancestor of ancestors.reverse()) {
    parent = new Mirror(ancestor, parent);
    parent.depth = 0;
    parent.inspect();
  }
  return parent;
}
