// Keeps a page of the board current. Only the parts that changed are replaced, so the reader's place stays.
{
  const PAUSE = 400, SCROLLING = ".scroll, .dt-layout-cell", sources = new WeakMap();
  let stamp = "";

  /** Note each part's HTML as the server sent it, and make each point's number a link to its page. */
  function prepare(main) {
    for (const part of main.querySelectorAll("[data-key]")) sources.set(part, part.innerHTML);
    for (const table of location.pathname.startsWith("/runs/") ? main.querySelectorAll("table") : []) {
      const at = [...table.tHead?.rows[0].cells ?? []].findIndex((cell) => cell.textContent === "point");
      for (const { cells: { [at]: cell } } of at < 0 ? [] : table.tBodies[0].rows) {
        if (!/^\d+$/.test(cell.textContent)) continue;
        cell.replaceChildren(Object.assign(document.createElement("a"), { href: `?point=${cell.textContent}`, textContent: cell.textContent }));
      }
    }
  }

  function byKey(parent) {
    const seen = {};
    return new Map([...parent.children].map((part) => [`${part.dataset.key} ${(seen[part.dataset.key] = (seen[part.dataset.key] ?? 0) + 1)}`, part]));
  }

  function replace(old, fresh) {
    const all = (part, selector) => [...part.querySelectorAll(selector)], [box] = all(old, "input");
    const hadFocus = document.activeElement === box, places = all(old, SCROLLING).map((each) => each.scrollLeft);
    const opened = all(old, "details").map((each) => each.open);
    old.replaceWith(fresh);
    fresh.dispatchEvent(new CustomEvent("added", { detail: old, bubbles: true }));
    all(fresh, SCROLLING).forEach((each, at) => (each.scrollLeft = places[at] ?? 0));
    all(fresh, "details").forEach((each, at) => (each.open = opened[at] ?? each.open));
    const [newBox] = all(fresh, "input");
    if (box && newBox && newBox.value !== box.value) Object.assign(newBox, { value: box.value }).oninput?.();
    if (hadFocus) newBox?.focus({ preventScroll: true });
    return fresh;
  }

  function update(old, fresh) {
    if (sources.get(old) === sources.get(fresh) && old.id === fresh.id) return old;
    const chart = old.matches(".block") && old.querySelector(".js-plotly-plot");
    if (!chart && !old.matches(".part")) return replace(old, fresh);
    sources.set(old, sources.get(fresh));
    if (chart) chart.dispatchEvent(new CustomEvent("newdata", { detail: fresh.querySelector("script").textContent, bubbles: true }));
    else merge(Object.assign(old, { id: fresh.id }), fresh);
    return old;
  }

  function merge(parent, fresh) {
    const olds = byKey(parent), news = byKey(fresh);
    for (const [key, old] of olds) if (!news.has(key)) old.remove();
    let last = null;
    for (const [key, part] of news) {
      const placed = olds.has(key) ? update(olds.get(key), part) : part, next = last ? last.nextElementSibling : parent.firstElementChild;
      if (placed !== next) parent.insertBefore(placed, next);
      if (!olds.has(key)) part.dispatchEvent(new CustomEvent("added", { bubbles: true }));
      last = placed;
    }
  }

  function show(page) {
    const assets = (each) => each.querySelectorAll("script.asset").length;
    if (assets(page) !== assets(document)) return location.reload(); // a job's own scripts run only as a page loads
    const inSight = [...document.querySelectorAll(".part, .block")].filter((part) => part.getBoundingClientRect().bottom > 60);
    const tops = inSight.sort((one, other) => other.matches(".block") - one.matches(".block")).map((part) => [part, part.getBoundingClientRect().top]);
    const isAtTheTop = scrollY === 0;
    prepare(page.querySelector("main"));
    merge(document.querySelector("main"), page.querySelector("main"));
    const [anchor, top] = tops.find(([part]) => part.isConnected) ?? [];
    if (anchor && !isAtTheTop) scrollBy(0, anchor.getBoundingClientRect().top - top);
  }

  async function follow() {
    try {
      if (document.hidden || !document.body.dataset.tables) return;
      const answer = await fetch(location.href, { headers: { "X-Stamp": stamp } });
      document.body.classList.toggle("offline", !answer.ok);
      if (answer.status !== 200) return;
      stamp = answer.headers.get("X-Stamp");
      show(new DOMParser().parseFromString(await answer.text(), "text/html"));
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      document.body.classList.add("offline");
    } finally {
      setTimeout(follow, PAUSE);
    }
  }

  prepare(document.querySelector("main"));
  follow();
}
