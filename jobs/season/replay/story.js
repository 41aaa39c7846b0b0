// Finds a player by any part of the name, in any case and with or without accents.

for (const block of document.querySelectorAll(".story")) {
  const OTHERS = 8, bare = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
  const stories = JSON.parse(block.querySelector("script").textContent).map(([name, story]) => ({ name, key: bare(name), ...story }));
  const [input, others, record, coming, line] = ["input", ".others", ".record", ".coming", ".line"].map((part) => block.querySelector(part));
  const element = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent, ...more });
  const share = (chance) => `${(100 * chance).toFixed(0)}%`;
  stories.sort((one, other) => (one.now?.[0] ?? Infinity) - (other.now?.[0] ?? Infinity));

  function show({ name, now, x, y, next = [] }) {
    const [place, rating, games, wins, draws, losses] = now ?? [];
    record.textContent = now
      ? `${name} is number ${place}, rated ${rating} by ${block.dataset.score}. Played ${games}: won ${wins}, drew ${draws}, lost ${losses}.`
      : `${name} has not played yet.`;
    coming.replaceChildren(...next.map(([date, opponent, win, draw, loss]) => element("li", opponent === null
      ? `${date} In a lobby: wins ${share(win)}`
      : `${date} Against ${opponent}: wins ${share(win)}, draws ${share(draw)}, loses ${share(loss)}`)));
    if (!x) return;
    const isDated = x.every((each) => each.includes("-"));
    const layout = { height: 280, margin: { l: 55, r: 10, t: 10, b: 40 }, xaxis: { type: isDated ? "date" : "linear", title: { text: isDated ? "" : "match" } }, yaxis: { title: { text: "rating" } } };
    Plotly.newPlot(line, [{ x, y, mode: "lines+markers", marker: { size: 3 } }], layout, { responsive: true, displayModeBar: false });
  }

  function clear() {
    for (const part of [record, coming]) part.replaceChildren();
    Plotly.purge(line);
  }

  input.oninput = () => {
    const wanted = bare(input.value), found = wanted ? stories.filter(({ key }) => key.includes(wanted)) : [];
    found.sort((one, other) => (other.key === wanted) - (one.key === wanted));
    const choose = (story) => element("button", story.name, { onclick: () => (clear(), show(story)) });
    others.replaceChildren(...(found.length > 1 ? found.slice(0, OTHERS).map(choose) : []));
    clear();
    if (found.length) show(found[0]);
    else if (wanted) record.textContent = "Nobody has that in their name.";
  };
}
