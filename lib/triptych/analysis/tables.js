// Tables sort, filter and page through DataTables, and download as they are filtered.

const PAGE_LENGTH = 15, PAGED_FROM = 32, PHONE_WIDTH = 720;
const source = document.getElementById("datatables").textContent;
const address = source ? URL.createObjectURL(new Blob([source], { type: "text/javascript" })) : "/libraries/tables.js";
const DataTable = (await import(address)).jQuery.fn.dataTable;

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

/** Numbers are in full. */
const csvField = ({ dataset, textContent }) => dataset.order || csvText(textContent);

/** A column with intervals becomes two: the means, and then their margins. */
function csv(names, rows) {
  const isSplit = names.map((_, at) => rows.some((cells) => cells[at].dataset.margin));
  const header = names.flatMap((name, at) => (isSplit[at] ? [name, `${name} ±`] : name)).map(csvText);
  const fields = (cell, at) => (isSplit[at] ? [csvField(cell), cell.dataset.margin] : csvField(cell));
  return [header, ...rows.map((cells) => cells.flatMap(fields)), ""].join("\n");
}

/** `earlier` is the table that this one replaces, whose order and page it takes. */
function activate(block, earlier) {
  const element = block.querySelector("table"), headings = [...element.tHead.rows[0].cells], rows = [...element.tBodies[0].rows];
  const names = headings.map((cell) => cell.textContent), isPaged = rows.length > PAGED_FROM;
  for (const row of rows) names.forEach((name, at) => (row.cells[at].dataset.label = name));
  const table = (block.table = new DataTable(element, {
    order: earlier?.table?.order().filter(([column]) => column < names.length) ?? [],
    autoWidth: false,
    paging: isPaged,
    pageLength: PAGE_LENGTH,
    columns: headings.map((cell) => ({ type: cell.classList.contains("number") ? "figure" : "natural" })),
    layout: { topStart: null, topEnd: null, bottomStart: isPaged ? "info" : null, bottomEnd: isPaged ? "paging" : null },
  }));
  const filter = filterBox("Filter the rows");
  filter.oninput = () => {
    const matches = hasWords(filter.value), hasNames = filter.value.includes("=");
    const words = (row) => [...row.cells].map((cell, at) => (hasNames ? `${names[at]}=` : "") + cell.textContent).join("  ");
    table.search((_, __, index) => matches(words(rows[index]))).draw();
  };
  const { cut, name } = block.dataset;
  const download = Object.assign(document.createElement("button"), { textContent: `Download CSV${cut ? ` of the first ${(+cut).toLocaleString("en")} rows` : ""}` });
  download.onclick = () => {
    const shown = table.rows({ search: "applied" }).nodes().toArray().map((row) => [...row.cells]);
    saveFile(`${name}${cut ? ` (first ${cut} rows)` : ""}.csv`, csv(names, shown), "text/csv");
  };
  const cue = Object.assign(document.createElement("span"), { className: "soft cue", textContent: "Scroll sideways for more columns →" });
  const tools = Object.assign(document.createElement("div"), { className: "tools small" });
  tools.append(...(rows.length > PAGE_LENGTH ? [filter] : []), download, cue);
  block.prepend(tools);
  block.fit = () => {
    block.classList.remove("cards");
    block.classList.toggle("cards", innerWidth <= PHONE_WIDTH && element.offsetWidth > block.clientWidth);
    cue.hidden = element.offsetWidth <= block.clientWidth + 1;
  };
  table.on("draw", block.fit);
  block.fit();
  if (!earlier?.table) return;
  filter.value = earlier.querySelector("input")?.value ?? "";
  filter.oninput();
  table.page(earlier.table.page()).draw("page");
  earlier.table.destroy(true);
}

for (const block of document.querySelectorAll(".table")) activate(block);
addEventListener("added", ({ target, detail }) => target.querySelectorAll(".table").forEach((block) => activate(block, detail?.querySelector(".table"))));
addEventListener("resize", () => document.querySelectorAll(".table").forEach((block) => block.fit()));
document.body.dataset.tables = "ready";
