// Tables sort, filter and page through DataTables, and download as they are filtered.

const PAGE_LENGTH = 15, PHONE_WIDTH = 720;
const source = new Blob([document.getElementById("datatables").textContent], { type: "text/javascript" });
const DataTable = (await import(URL.createObjectURL(source))).jQuery.fn.dataTable;

const NUMBER = /((?:(?<![\w.])-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)/;

/** Text sorts with its numbers read as numbers: n=9 before n=10. */
function natural(one, other) {
  const [first, second] = [one, other].map((text) => text.split(NUMBER));
  const order = (part, at) => (at % 2 ? part - (second[at] ?? -Infinity) : part.localeCompare(second[at]));
  return first.slice(0, second.length).map(order).find(Boolean) ?? first.length - second.length;
}

/** Blanks come last either way. */
function sortsBy(name, order) {
  const blanksLast = (sign) => (one, other) => (one === "") - (other === "") || sign * order(one, other);
  DataTable.type(name, { order: { asc: blanksLast(1), desc: blanksLast(-1) } });
}
sortsBy("natural", natural);
sortsBy("figure", (one, other) => one - other);
DataTable.type("figure", "className", "dt-type-numeric");

const bare = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "");

/** Every word must be in the row, and a word that ends in a whole number must end with it: 5 is not 15 or 50. */
function hasWords(query) {
  const patterns = bare(query).split(/\s+/).map((word) => {
    const [before, after] = [/^\d/.test(word) ? "(?<![\\d.])" : "", /(^|[^\d.])\d+$/.test(word) ? "(?!\\.?\\d)" : ""];
    return new RegExp(before + DataTable.util.escapeRegex(word) + after, "i");
  });
  return (text) => patterns.every((pattern) => pattern.test(bare(text)));
}

/** Numbers in full. Text that a spreadsheet would run as a formula gets an apostrophe. */
function csvField({ dataset, textContent: text }) {
  if (dataset.order) return dataset.order;
  const isFormula = /^\s*[=+\-@]/.test(text) && Number.isNaN(+text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** A column with intervals becomes two: the means, and then their margins. */
function csv(names, rows) {
  const isSplit = names.map((_, at) => rows.some((cells) => cells[at].dataset.margin));
  const named = (name) => csvField({ dataset: {}, textContent: name });
  const header = names.flatMap((name, at) => (isSplit[at] ? [name, `${name} ±`] : name)).map(named);
  const fields = (cell, at) => (isSplit[at] ? [csvField(cell), cell.dataset.margin] : csvField(cell));
  return [header, ...rows.map((cells) => cells.flatMap(fields)), ""].join("\n");
}

for (const block of document.querySelectorAll(".table")) {
  const element = block.querySelector("table"), headings = [...element.tHead.rows[0].cells];
  const names = headings.map((cell) => cell.textContent), isLong = element.tBodies[0].rows.length > PAGE_LENGTH;
  for (const row of element.tBodies[0].rows) names.forEach((name, at) => (row.cells[at].dataset.label = name));
  const table = new DataTable(element, {
    order: [],
    autoWidth: false,
    paging: isLong,
    pageLength: PAGE_LENGTH,
    columns: headings.map((cell) => ({ type: cell.classList.contains("number") ? "figure" : "natural" })),
    layout: { topStart: null, topEnd: null, bottomStart: isLong ? "info" : null, bottomEnd: isLong ? "paging" : null },
  });
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  filter.oninput = () => table.search(hasWords(filter.value)).draw();
  const { cut, name } = block.dataset;
  const download = Object.assign(document.createElement("button"), { textContent: `Download CSV${cut ? ` of the first ${(+cut).toLocaleString("en")} rows` : ""}` });
  download.onclick = () => {
    const rows = table.rows({ search: "applied" }).nodes().toArray().map((row) => [...row.cells]);
    const file = new Blob([csv(names, rows)], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}${cut ? ` (first ${cut} rows)` : ""}.csv` }).click();
  };
  const tools = Object.assign(document.createElement("div"), { className: "tools small" });
  tools.append(...(isLong ? [filter] : []), download);
  block.prepend(tools);
  const fit = () => {
    block.classList.remove("cards");
    block.classList.toggle("cards", innerWidth <= PHONE_WIDTH && element.offsetWidth > block.clientWidth);
  };
  fit();
  addEventListener("resize", fit);
}
document.body.dataset.tables = "ready";
