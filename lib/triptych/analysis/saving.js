// Saves tables as CSV, and charts as vector figures with their data.

function saveFile(name, text, type) {
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}

/** Text that a spreadsheet would run as a formula gets an apostrophe. */
function csvText(text) {
  const isFormula = /^\s*[=+\-@]/.test(text) && Number.isNaN(+text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** Return what a chart shows as CSV, with a row for each marker, bar or cell. */
function chartData({ data }) {
  const plain = (label) => new DOMParser().parseFromString(label, "text/html").body.textContent;
  const field = (value) => (typeof value === "string" ? csvText(plain(value)) : (value ?? ""));
  const rows = data.filter((trace) => (trace.visible ?? true) === true).flatMap((trace) => {
    const { x, y, z } = trace, name = trace.meta?.name ?? trace.name;
    if (z) return z.flatMap((row, j) => row.map((value, i) => ({ name, x: x?.[i] ?? i, y: y?.[j] ?? j, value })));
    return (y ?? x).map((_, i) => ({ name, x: x?.[i], y: y?.[i], "x ±": trace.error_x?.array?.[i], "y ±": trace.error_y?.array?.[i] }));
  });
  const columns = ["name", "x", "y", "value", "x ±", "y ±"].filter((column) => rows.some((row) => row[column] != null));
  return [columns, ...rows.map((row) => columns.map((column) => field(row[column]))), ""].join("\n");
}

/** Plotly draws a heat map as a bitmap. Return rectangles that look the same. */
async function asRectangles(image) {
  const picture = Object.assign(new Image(), { src: image.getAttribute("xlink:href") });
  await picture.decode();
  const { width, height } = picture, pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.drawImage(picture, 0, 0);
  const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
  const [left, top, wide, high] = ["x", "y", "width", "height"].map((name) => +image.getAttribute(name));
  const group = image.ownerDocument.createElementNS(image.namespaceURI, "g"), rectangles = [];
  const isAsAbove = (y) => y < height && pixels.subarray(y * width, (y + 1) * width).every((own, x) => own === pixels[(y - 1) * width + x]);
  for (let y = 0, below; y < height; y = below) {
    for (below = y + 1; isAsAbove(below); ) below++;
    for (let x = 0, right; x < width; x = right) {
      const colour = pixels[y * width + x];
      for (right = x + 1; right < width && pixels[y * width + right] === colour; ) right++;
      const [red, green, blue, alpha] = [0, 8, 16, 24].map((shift) => (colour >>> shift) & 255);
      if (alpha) rectangles.push(`<rect x="${x}" y="${y}" width="${right - x}" height="${below - y}" fill="rgb(${red},${green},${blue})"/>`);
    }
  }
  group.setAttribute("transform", `translate(${left},${top}) scale(${wide / width},${high / height})`);
  group.setAttribute("shape-rendering", "crispEdges");
  group.innerHTML = rectangles.join("");
  return group;
}

/** Return a chart as SVG, with its data inside it as metadata. */
async function chartFigure(chart) {
  const layout = { ...chart.layout, updatemenus: [] };
  const address = await Plotly.toImage({ data: chart.data, layout }, { format: "svg", width: Math.max(chart.clientWidth, 640), height: layout.height });
  const figure = new DOMParser().parseFromString(decodeURIComponent(address.slice(address.indexOf(",") + 1)), "image/svg+xml").documentElement;
  for (const image of figure.querySelectorAll("image")) image.replaceWith(await asRectangles(image));
  const part = (tag, textContent) => Object.assign(figure.ownerDocument.createElementNS(figure.namespaceURI, tag), { textContent });
  figure.prepend(part("title", chart.dataset.name), part("metadata", chartData(chart)));
  return new XMLSerializer().serializeToString(figure);
}

function savingButtons(chart) {
  const button = (textContent, onclick) => Object.assign(document.createElement("button"), { textContent, onclick });
  const tools = Object.assign(document.createElement("div"), { className: "tools small" }), { name } = chart.dataset;
  tools.append(
    button("Save SVG", async () => saveFile(`${name}.svg`, await chartFigure(chart), "image/svg+xml")),
    button("Save data", () => saveFile(`${name}.csv`, chartData(chart), "text/csv")),
  );
  return tools;
}
