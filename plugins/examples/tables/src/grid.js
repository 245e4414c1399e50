/** @param {PageHost} page */
function setup(page) {
  const TABLE = "table, [role=table], [role=grid], [role=treegrid]";
  const CELL = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";

  /**
   * The visible parts of a table or a row, without those of a table inside it.
   * @param {Element} whole
   * @param {string} selector
   */
  function partsOf(whole, selector) {
    const parts = /** @type {HTMLElement[]} */ ([...whole.querySelectorAll(selector)]);
    return parts.filter((part) => part.closest(TABLE) === whole.closest(TABLE) && part.checkVisibility());
  }

  return {
    /**
     * @param {number} id
     * @returns {string[][]} rows of equal length
     */
    read(id) {
      const element = page.element(id);
      const table = element.matches(TABLE) ? element : element.querySelector(TABLE);
      if (!table) throw page.failure("NotFound", "that element is not a table and has none in it");
      const rows = partsOf(table, "tr, [role=row]");
      /** @type {string[][]} */
      const grid = rows.map(() => []);
      rows.forEach((row, top) => {
        let left = 0;
        for (const cell of partsOf(row, CELL)) {
          while (left in grid[top]) left++;
          const { colSpan = 1, rowSpan = 1 } = /** @type {Partial<HTMLTableCellElement>} */ (cell);
          const text = cell.innerText.trim().toWellFormed();
          // A span of zero lasts to the end of the row's group, and no span passes it.
          const bottom = rowSpan ? top + rowSpan : Infinity;
          for (let y = top; y < bottom && rows[y]?.parentNode === row.parentNode; y++) {
            for (let x = left; x < left + colSpan; x++) grid[y][x] = text;
          }
          left += colSpan;
        }
      });
      const length = grid.reduce((widest, row) => Math.max(widest, row.length), 0);
      return grid.map((row) => Array.from({ length }, (_, column) => row[column] ?? ""));
    },
  };
}
