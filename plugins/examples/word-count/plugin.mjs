// A tool in JavaScript, which `npm install && npm run build` turns into a component.

import page from "browser-control:plugin/page@0.1.0";

const WORDS_PER_MINUTE = 230;

export const tools = {
  describe: () => [
    {
      name: "word_count",
      summary: "Count the words on the page, and estimate the time to read them.",
      schema: JSON.stringify({ type: "object", properties: {} }),
      positionals: [],
      effect: "read-only",
      attributes: [],
    },
  ],

  call() {
    // A node that has children shows its name in them.
    const leaves = page.tree().filter((node, index, nodes) => !(nodes[index + 1]?.depth > node.depth));
    const shown = leaves.filter((node) => node.role !== "document");
    const words = shown.reduce((sum, node) => sum + (node.name.match(/\S+/g)?.length ?? 0), 0);
    const minutes = Math.ceil(words / WORDS_PER_MINUTE);
    return { text: `${words} words, ${minutes} min to read`, data: JSON.stringify({ words, minutes }), png: null };
  },
};
