// Any rule of an atlas: its verdict, its figures, and a soup under it.

for (const finder of document.querySelectorAll(".finder")) {
  const MOST_SHOWN = 12;
  const { rules, figures, noun } = JSON.parse(finder.querySelector("script").textContent);
  const [form, input, verdict, gallery] = ["form", "input", ".verdict", ".gallery"].map((part) => finder.querySelector(part));
  const isWithin = (small, large) => !(small.survival & ~large.survival) && !(small.birth & ~large.birth) && small.neighbourhood === large.neighbourhood;
  const fliesUnder = (rule) => (ship) => rule.states === 2 && isWithin(parseRule(ship.least_rule), rule) && isWithin(rule, parseRule(ship.greatest_rule));

  /** Returns the rule's text, unless it cannot be read. */
  function find() {
    gallery.replaceChildren();
    verdict.classList.remove("error");
    try {
      const rule = parseRule(input.value), text = ruleText(rule), own = figures.filter(fliesUnder(rule));
      const known = Object.keys(rules).find((words) => rules[words].includes(` ${text} `)) ?? "It is not in this run.";
      const more = own.length > MOST_SHOWN ? ` The smallest ${MOST_SHOWN} are drawn; triptych show RUN --rule R lists all.` : "";
      verdict.textContent = `${text}. ${own.length ? `It has ${own.length} ${noun}${own.length > 1 ? "s" : ""} here.${more}` : known}`;
      for (const { code, speed, period, cells, rle3 } of own.slice(0, MOST_SHOWN))
        new Exhibit(gallery, { code, rle3: rle3.replace(/rule=\S+/, `rule=${text}`), caption: [speed, `period ${period}`, `${cells} cells`].filter(Boolean).join(" · ") });
      return text;
    } catch (error) {
      verdict.textContent = error.message;
      verdict.classList.add("error");
    }
  }

  form.onsubmit = (event) => { event.preventDefault(); find(); };
  finder.querySelector(".watch").onclick = () => {
    const rule = find();
    if (rule) openViewer({ title: rule, rule, boundary: "dead", plays: true });
  };
  finder.closest("section").addEventListener("pointclick", ({ target, detail }) => {
    if (target.layout.meta !== "rules") return;
    input.value = `${detail.y}/${detail.x}`;
    find();
    finder.scrollIntoView({ block: "center" });
  });
}
