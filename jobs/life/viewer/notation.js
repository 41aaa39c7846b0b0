// Rules and RLE3 as text. The tests hold these to the Python parsers.

const LARGEST_SIZE = 128;
const TORUS_LINE = /^#\s*walls\s*=\s*torus$/i;

function parseRule(written) {
  const name = written.toLowerCase().replace(/[\s_]|(?<=[a-z])-/g, "");
  const isNamed = typeof NAMED === "object" && Object.hasOwn(NAMED, name);
  const text = isNamed ? NAMED[name] : written.toUpperCase().replace(/\s/g, "");
  const refuse = (why) => { throw new Error(`Cannot read the rule "${written}": ${why}.`); };
  const counts = (list) => (list ? list.split(",") : []).reduce((mask, item) => {
    const [, low, high = low] = item.match(/^(\d\d?)(?:(?:\.\.|-)(\d\d?))?$/) ?? refuse(`"${item}" is no count`);
    if (+low > +high || +high > 26) refuse("counts run upwards, to 26");
    return mask | ((2 << high) - (1 << low));
  }, 0);
  const match = (form) => text.match(new RegExp(`^${form.replaceAll("#", "([0-9,.-]*)")}$`))?.slice(1);
  let parts, survival, birth, suffix = "", states = 2;
  if ((parts = match("(\\d+)/(\\d+)/(\\d+)/(\\d+)")?.map(Number))) {
    if (parts.some((number) => number < 1 || number > 25)) refuse("in a/b/c/d each number is 1 to 25");
    survival = `${Math.min(parts[0], parts[1])}-${Math.max(parts[0], parts[1])}`;
    birth = `${parts[2]},${parts[3]}`;
  } else if (match("\\d{4}")) [survival, birth] = [`${text[0]}-${text[1]}`, `${text[2]}-${text[3]}`];
  else if ((parts = match("3D#/#([FVCEHM]?)"))) [survival, birth, suffix] = parts;
  else if ((parts = match("#/#/(\\d+)/(VN|[MNFECH])"))) [survival, birth, states, suffix] = parts;
  else if ((parts = match("S#/B#([FVCEHM]?)"))) [survival, birth, suffix] = parts;
  else if ((parts = match("B#/S#([FVCEHM]?)"))) [birth, survival, suffix] = parts;
  else refuse("write it like 3/4/4/4, 4555, 3D4,5/5, B5/S4,5, 4-5/5/2/M or Amoeba");
  const neighbourhood = { V: "F", N: "F", VN: "F", M: "" }[suffix] ?? suffix;
  const checked = (survival, birth) => {
    const rule = { survival: counts(survival), birth: counts(birth), neighbourhood, states: +states };
    const most = NEIGHBOURHOODS[neighbourhood].length;
    if ((rule.survival | rule.birth) >> (most + 1)) refuse(`use counts up to ${most}`);
    if (rule.birth & 1) refuse("start births from 1");
    if (states < 2 || states > 255) refuse("give 2 to 255 states");
    return rule;
  };
  const halves = [survival, birth];
  if (!/^[BS][^,.-]*$/.test(text) || halves.some((half) => new Set(half).size < half.length)) return checked(...halves);
  const spelt = halves.map((half) => [...half].join());
  const [byDigit, whole] = [spelt, halves].map((own) => { try { return checked(...own); } catch { return null; } });
  if (byDigit && whole && ruleText(byDigit) !== ruleText(whole))
    refuse(`it can be read two ways. Write B${spelt[1]}/S${spelt[0]}${suffix} for a count to each digit, or ${ruleText(whole)} for whole numbers`);
  return byDigit ?? checked(...halves);
}

function ruleText({ survival, birth, neighbourhood, states }) {
  const written = (mask) =>
    [...[...mask.toString(2)].reverse().join("").matchAll(/1+/g)]
      .map(({ 0: { length }, index }) => (length > 1 ? `${index}${length > 2 ? ".." : ","}${index + length - 1}` : index))
      .join(",");
  const counts = `${written(survival)}/${written(birth)}`;
  if (states === 2) return `3D${counts}${neighbourhood}`;
  return `${counts.replaceAll("..", "-")}/${states}/${{ "": "M", F: "N" }[neighbourhood] ?? neighbourhood}`;
}

function readRle3(text) {
  const fields = {}, cells = [], comments = [];
  let x = 0, y = 0, z = 0, digits = "", isOver = false, hasFirstLine = false, boundary = "dead";
  text.split(/\r\n?|\n/).forEach((raw, index) => {
    const line = raw.trim();
    const refuse = (why) => { throw new Error(`Line ${index + 1}: ${why}.`); };
    if (TORUS_LINE.test(line)) return void (boundary = "torus");
    if (line.startsWith("#")) return void comments.push(line.replace(/^#[A-Z]?\b ?|^# ?/, ""));
    if (isOver) return;
    if (/^(3D\b|(x|rule)\s*=)/i.test(line)) {
      hasFirstLine ||= /^3D/i.test(line);
      for (const [, key, value] of line.matchAll(/(\w+)\s*=\s*(\S*)/g)) fields[key.toLowerCase()] = value.replace(/,$/, "");
      return;
    }
    for (const sign of line.toLowerCase().replace(/\s/g, "")) {
      if (/\d/.test(sign)) { digits += sign; continue; }
      const count = +(digits || 1);
      digits = "";
      if (sign === "!") return void (isOver = true);
      if (sign === "o" && Math.max(x + count - 1, y, z) >= LARGEST_SIZE) refuse(`keep within ${LARGEST_SIZE} cells a side`);
      if (sign === "o") for (let i = 0; i < count; i++) cells.push(x++, y, z);
      else if (sign === "b" || sign === ".") x += count;
      else if (sign === "$") [x, y] = [0, y + count];
      else if (sign === "/") [x, y, z] = [0, 0, z + count];
      else refuse(`"${sign}" is not RLE3. Use b, o, $, / and ! with counts, or open other kinds of file with triptych view FILE`);
    }
  });
  if (!isOver) throw new Error("The pattern has no closing !, so it may be cut short. Add the !.");
  if (fields.y && !fields.z && !hasFirstLine) delete fields.rule; // a 2D rule means something else here
  const { low, high } = boundingBox(cells);
  const size = +(fields.size ?? (hasFirstLine ? 100 : Math.max(25, ...high.map((at) => at + 1))));
  if (!Number.isInteger(size) || size < 1 || size > LARGEST_SIZE) throw new Error(`Give size= from 1 to ${LARGEST_SIZE}.`);
  const corner = hasFirstLine ? (fields.pos ?? "0,0,0").split(",").map(Number) : high.map((at, i) => (size - 1 - at - low[i]) >> 1);
  const fits = corner.length === 3 && corner.every((at, i) => Number.isInteger(at) && at + low[i] >= 0 && at + high[i] < size);
  if (!fits) throw new Error(`The pattern does not fit a world of size ${size}. Change size= or pos=.`);
  const world = new World(size).add(cells, corner), rule = fields.rule && parseRule(fields.rule);
  return { world, rule, generation: +fields.gen || 0, comments: comments.join("\n"), boundary, hasFirstLine };
}

function writeRle3(world, rule, generation, comments = "", boundary = "dead") {
  const cells = world.cells(), { low, high } = boundingBox(cells), lines = [""];
  const write = (count, sign) => {
    const token = count > 1 ? count + sign : sign.repeat(count);
    if (lines.at(-1).length + token.length >= 70) lines.push("");
    lines[lines.length - 1] += token;
  };
  let x = 0, y = 0, z = 0, run = 0;
  for (let i = 0; i < cells.length; i += 3) {
    const [a, b, c] = low.map((at, axis) => cells[i + axis] - at);
    if (a !== x || b !== y || c !== z) { write(run, "o"); run = 0; }
    if (c > z) { write(c - z, "/"); x = y = 0; }
    if (b > y) { write(b - y, "$"); x = 0; }
    write(a - x, "b");
    [x, y, z, run] = [a + 1, b, c, run + 1];
  }
  write(run, "o");
  const [width, height, depth] = high.map((at, axis) => at - low[axis] + 1);
  return `3D version=1 size=${world.size} pos=${low} gen=${generation}\n` +
    (boundary === "torus" ? "# walls=torus\n" : "") +
    (comments && `${comments.replace(/^/gm, "#C ")}\n`) +
    `x=${width} y=${height} z=${depth} rule=${ruleText(rule)}\n${lines.join("\n")}!\n`;
}
