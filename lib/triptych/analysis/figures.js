// Charts, and black and white pictures. A click on a chart is passed on as a `pointclick` event.
{
  const FIRST_PICTURES = 24, NARROW = 500, LINE = 19, LETTER = 7.5;

  /** On a phone Plotly would cut a long label, and scroll a long legend. */
  function stackLegend(chart, data, layout) {
    const named = data.filter((trace) => trace.name && trace.showlegend !== false && !trace.z);
    if (!layout?.legend || layout.showlegend === false || (named.length < 2 && !layout.showlegend)) return;
    const most = Math.floor((chart.clientWidth - 110) / LETTER), letter = "(?:&[#\\w]+;|.)";
    const line = new RegExp(`${letter}{1,${most}}(?: |$)|${letter}{${most}}`, "gu");
    for (const trace of named) Object.assign(trace, { meta: { name: trace.name }, name: trace.name.match(line).join("<br>") });
    const height = LINE * named.reduce((lines, trace) => lines + trace.name.split("<br>").length, 1);
    Object.assign(layout.legend, { orientation: "v", x: 0, y: 1.02, yanchor: "bottom", maxheight: 2 * height });
    chart.style.height = `${(layout.height += height)}px`;
  }

  /** Draw a chart, or draw it again with new data and the reader's zoom. */
  async function plot(chart, json) {
    const { data, layout = {} } = JSON.parse(json), isNew = !chart.data;
    if (chart.clientWidth < NARROW) stackLegend(chart, data, layout);
    await Plotly.react(chart, data, { ...layout, uirevision: 1 }, { responsive: true, displayModeBar: false });
    if (!isNew) return;
    // Plotly would take a finger's drag for a zoom, and the page could not scroll. Taps still count.
    chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
    chart.on("plotly_click", ({ points: [detail] }) => chart.dispatchEvent(new CustomEvent("pointclick", { detail, bubbles: true })));
    chart.after(savingButtons(chart));
  }

  async function plotCharts(root) {
    const waiting = [...root.querySelectorAll(".chart")], distance = (chart) => Math.abs(chart.getBoundingClientRect().top);
    while (waiting.length) {
      await new Promise(setTimeout); // so that the text shows first
      const chart = waiting.sort((one, other) => distance(one) - distance(other)).shift(); // the reader may have jumped
      if (!chart.data) await plot(chart, chart.querySelector("script").textContent);
    }
    document.body.dataset.charts = "ready";
  }

  function addFileFilter(files) {
    const box = filterBox("Filter the files"), tools = Object.assign(document.createElement("div"), { className: "tools" });
    box.oninput = () => {
      const matches = hasWords(box.value);
      for (const each of files.querySelectorAll("[data-words]")) each.hidden = !matches(each.dataset.words);
    };
    tools.append(box);
    files.prepend(tools);
  }

  function pictureOf([caption, picture]) {
    const rows = picture.split("/"), cell = Math.max(1, Math.min(48, Math.floor(900 / Math.max(rows.length, rows[0].length))));
    const line = cell < 4 ? 0 : Math.ceil(cell / 16);
    const canvas = Object.assign(document.createElement("canvas"), { role: "img", ariaLabel: caption });
    Object.assign(canvas, { width: rows[0].length * cell + line, height: rows.length * cell + line });
    const pen = canvas.getContext("2d");
    pen.fillStyle = "#8b95a3";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    for (const [sign, colour] of [["#", "#1c2128"], [".", "#fff"]]) {
      pen.fillStyle = colour;
      rows.forEach((row, y) => {
        for (let x = row.indexOf(sign); x >= 0; x = row.indexOf(sign, x + 1)) pen.fillRect(x * cell + line, y * cell + line, cell - line, cell - line);
      });
    }
    const figure = document.createElement("figure");
    figure.append(canvas, Object.assign(document.createElement("figcaption"), { textContent: caption }));
    return figure;
  }

  function addPicker(block) {
    const items = JSON.parse(block.firstChild.textContent), captions = [...new Set(items.map(([caption]) => caption))];
    const [tools, gallery] = ["tools", "gallery"].map((className) => Object.assign(document.createElement("div"), { className }));
    const picker = Object.assign(document.createElement("select"), { ariaLabel: "Pick a picture" });
    const opening = items.length > FIRST_PICTURES ? `The first ${FIRST_PICTURES} of ${items.length}` : `All ${items.length}`;
    picker.append(new Option(`${opening}; pick any`, ""), ...captions.map((caption) => new Option(caption)));
    picker.onchange = () => {
      const shown = picker.value ? items.filter(([caption]) => caption === picker.value) : items.slice(0, FIRST_PICTURES);
      block.classList.toggle("picked", Boolean(picker.value) || items.length === 1);
      gallery.replaceChildren(...shown.map(pictureOf));
    };
    picker.onchange();
    tools.append(picker);
    block.append(...(captions.length > 1 ? [tools] : []), gallery);
  }

  function activate(root) {
    root.querySelectorAll(".pictures").forEach(addPicker);
    root.querySelectorAll(".left").forEach(addFileFilter);
    plotCharts(root);
  }

  activate(document);
  addEventListener("added", ({ target }) => activate(target));
  addEventListener("newdata", ({ target, detail }) => plot(target, detail));
}
