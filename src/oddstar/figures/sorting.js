// A click on a heading sorts its table. Empty cells go last either way.
const words = new Intl.Collator("en", { numeric: true });
for (const heading of document.querySelectorAll(".rows th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const cells = [...body.rows].map((row) => ({ row, text: row.cells[heading.cellIndex].textContent }));
    // Long ids are no exact numbers, and sort as words.
    const numeric = cells.every(({ text }) => !text || (/^-?[\d.]+(e[-+]\d+)?(\s±.*)?$/.test(text) && !/^\d{16}/.test(text)));
    const order = (a, b) => (numeric ? parseFloat(a) - parseFloat(b) : words.compare(a, b));
    cells.sort((a, b) => !a.text - !b.text || way * order(a.text, b.text) || 0);
    body.append(...cells.map(({ row }) => row));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
  });
}
