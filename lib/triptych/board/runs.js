// The list of runs. Its filter and its ticks are kept in the address.

const PAGE = 50, PAUSE = 1500;
const [filter, compare, list, count, more] = ["filter", "compare", "runs", "count", "more"].map((id) => document.getElementById(id));
const asked = new URLSearchParams(location.search), ticked = new Set(asked.getAll("run")), answers = new Map(), items = new Map();
let rows = JSON.parse(document.getElementById("rows").textContent), shown = [], room = PAGE;

const version = (row) => `${row.name} ${row.created}`;
const named = (names) => new URLSearchParams([...names].map((name) => ["run", name]));
const answerOf = (row) => row.progress ?? answers.get(version(row));

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** A key with several values, like rate=0.1,0.2, is found by any of them. */
function words(row) {
  const each = row.keys.split(" ").flatMap((pair) => pair.split("=")[1]?.split(",").map((value) => `${pair.split("=")[0]}=${value}`) ?? []);
  return [row.name, row.state, row.jobs, row.keys, ...each, ...row.tags, row.outdated && `outdated ${row.outdated}`, answerOf(row)].join(" ");
}

function item(row) {
  const tick = Object.assign(make("input", ""), { type: "checkbox", checked: ticked.has(row.name), disabled: !row.created, ariaLabel: `Compare ${row.name}` });
  tick.onchange = () => (ticked[tick.checked ? "add" : "delete"](row.name), remember());
  const link = Object.assign(make("a", "", row.name), { href: `/runs/${encodeURIComponent(row.name)}/report.html` });
  const badges = [make("span", `badge ${row.state}`, row.state), ...row.tags.map((tag) => make("span", "badge", tag))];
  if (row.outdated) badges.push(make("span", "badge outdated", `outdated: ${row.outdated}`));
  const when = row.created && new Date(row.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = [row.jobs, row.points && `${row.points.toLocaleString("en")} point${row.points > 1 ? "s" : ""}`, when].filter(Boolean).join(" · ");
  const about = make("div", "", link, " ", ...badges, make("div", "soft", facts));
  return make("li", "", tick, about, make("div", "answer", answerOf(row) ?? "…", make("div", "soft", row.keys)));
}

function draw() {
  const matches = hasWords(filter.value), found = rows.filter((row) => matches(words(row)));
  shown = found.slice(0, room);
  const wanted = shown.map((row) => {
    const source = JSON.stringify([row, answerOf(row)]);
    if (items.get(row.name)?.source !== source) items.set(row.name, Object.assign(item(row), { source }));
    return items.get(row.name);
  });
  for (const old of [...list.children]) if (!wanted.includes(old)) old.remove();
  wanted.forEach((each, at) => list.children[at] === each || list.insertBefore(each, list.children[at] ?? null));
  count.textContent = rows.length ? `${shown.length} shown of ${found.length} that match, of ${rows.length} runs.` : "There is no run here yet. One will appear as it starts.";
  more.hidden = found.length <= room;
}

function remember() {
  const query = named(ticked);
  if (filter.value) query.set("filter", filter.value);
  history.replaceState(null, "", query.size ? `?${query}` : "/");
  Object.assign(compare, { disabled: ticked.size < 2, textContent: ticked.size > 1 ? `Compare ${ticked.size}` : "Compare" });
}

/** An answer takes a moment to work out, so only those of the rows in the list are asked for. */
async function follow() {
  const lacking = shown.filter((row) => answerOf(row) === undefined).slice(0, PAGE);
  try {
    if (lacking.length) {
      const found = await (await fetch(`/answers?${named(lacking.map((row) => row.name))}`)).json();
      for (const row of lacking) if (Object.hasOwn(found, row.name)) answers.set(version(row), found[row.name]);
    } else if (!document.hidden) rows = await (await fetch("/rows")).json();
    draw();
    setTimeout(follow, lacking.length ? 0 : PAUSE);
  } catch {
    count.textContent = "This list is no longer updating, as the board has stopped.";
    setTimeout(follow, PAUSE);
  }
}

filter.value = asked.get("filter") ?? "";
filter.oninput = () => (remember(), draw());
compare.onclick = () => (location.href = `/compare?${named(ticked)}`);
more.onclick = () => ((room += 4 * PAGE), draw());
remember();
draw();
follow();
