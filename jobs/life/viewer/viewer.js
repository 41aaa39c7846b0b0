// The viewer's controls.

const control = (id) => document.getElementById(id);
const start = JSON.parse(control("start").textContent);
const USUAL_RULE = "3/4/4/4";
const state = {
  world: new World(25), rule: parseRule(start.rule ?? USUAL_RULE), generation: 0, title: start.title, comments: "", boundary: start.boundary,
  slice: 12, stepsLeft: 0, search: null,
};
const drafts = new Drafts(start);
const cubes = new Cubes(control("cube"));
const camera = orbit(control("cube"), true, redraw);
const editor = new SliceEditor(control("editor"), state, redraw, edited);
const PLAY_MILLISECONDS = 80, UNTITLED = "3D Life";
let isStale = true, lastStep = 0;

function redraw() {
  isStale = true;
}

function say(id, text) {
  control(`${id}-error`).textContent = text;
  control(id).ariaInvalid = Boolean(text);
}

function edited() {
  endSearch();
  drafts.add(state);
  drafts.hasEdited = true;
  say("file", drafts.keep() ? "" : "This browser will not keep your drawing. Save it before you leave.");
  redraw();
}

/** Makes the fields say what the state is. */
function adopt(changes) {
  if (changes.world && changes.world.size !== state.world.size) state.slice = changes.world.size >> 1;
  Object.assign(state, changes);
  const fields = { size: state.world.size, rule: ruleText(state.rule), boundary: state.boundary };
  for (const [id, value] of Object.entries(fields)) control(id).value = value;
  for (const id of ["size", "rule"]) say(id, "");
  redraw();
}

function load({ rle3, stages, title, boundary, comments }) {
  const { world, rule, generation, ...own } = readRle3(rle3), cells = world.cells();
  restoreStages(world, stages);
  stop();
  say("file", "");
  adopt({ world, generation, title, rule: rule || parseRule(USUAL_RULE), comments: comments ?? own.comments, boundary: boundary ?? own.boundary });
  return cells.length ? Math.round(boundingBox(cells).centre[2]) : state.slice;
}

/** Says what a file leaves open, and what is taken for it. */
function explainDefaults(rle3) {
  const { rule, boundary, hasFirstLine } = readRle3(rle3);
  const hints = [
    !rule && `The file has no 3D rule, so it runs under ${USUAL_RULE}.`,
    hasFirstLine && boundary === "dead" && "If this file is from Golly, set Walls to torus: Golly's world wraps round.",
  ];
  control("finding").textContent = hints.filter(Boolean).join(" ");
}

function step() {
  state.world.step(state.rule, state.boundary === "torus");
  state.generation++;
  redraw();
}

function runFor(steps) {
  state.stepsLeft = steps;
  control("play").textContent = steps ? "Pause" : "Play";
}

function stop() {
  runFor(0);
  endSearch();
}

function endSearch() {
  state.search = null;
  control("invariance").textContent = "Invariance";
  control("finding").textContent = "";
}

function numberIn(id) {
  const { valueAsNumber: value, min, max } = control(id);
  if (!(Number.isInteger(value) && value >= min && value <= max)) throw new Error(`Give ${id} as a whole number from ${min} to ${max}.`);
  return value;
}

function resize() {
  const size = numberIn("size");
  if (size === state.world.size) return;
  const world = state.world.centred(size, state.boundary === "torus");
  stop();
  Object.assign(state, { world, slice: size >> 1 });
  edited();
}

function changeRule() {
  const rule = parseRule(control("rule").value);
  if (ruleText(rule) === ruleText(state.rule)) return;
  state.rule = rule;
  state.world.stage = state.world.stage.map((stage) => (stage > rule.states - 2 ? 0 : stage));
  edited();
}

/** Each reads its field, and throws what is wrong with it. */
const FIELDS = { rule: changeRule, size: resize, ...Object.fromEntries(["steps", "region", "density"].map((id) => [id, () => numberIn(id)])) };

/** An error stays beside its field until that is mended. */
function isSound(id) {
  try {
    FIELDS[id]();
    say(id, "");
    return true;
  } catch (error) {
    stop();
    say(id, error.message);
    control(`${id}-error`).scrollIntoView({ block: "nearest" });
    return false;
  }
}

function mayRun(...ids) {
  return ["rule", "size", ...ids].map(isSound).every(Boolean);
}

function fill() {
  stop();
  state.world.fill(numberIn("region"), numberIn("density"));
  Object.assign(state, { generation: 0, comments: "" });
}

function save() {
  const { world, rule, generation, comments, title, boundary } = state, decaying = world.cells(world.stage).length / 3;
  const file = new Blob([writeRle3(world, rule, generation, comments, boundary)], { type: "text/plain" });
  const name = title === UNTITLED ? "pattern" : title.replace(/\.[a-z]\w*$/i, "");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.rle3` }).click();
  say("file", decaying ? `RLE3 holds only live cells, so the file lacks the ${decaying.toLocaleString("en")} that are decaying and will run differently.` : "");
}

function showDraft(offset) {
  load(drafts.move(offset));
  drafts.keep();
}

/** To the last edit if the world has run on since, and else to the one before it. */
function rewind() {
  const hasRunOn = state.generation !== drafts.current.generation;
  if (hasRunOn) drafts.add(state, true);
  showDraft(state.search && !hasRunOn ? 0 : -1);
}

function clear() {
  stop();
  Object.assign(state, { world: new World(state.world.size), generation: 0, title: UNTITLED, comments: "" });
  if (control("size-error").textContent) isSound("size");
  edited();
}

/** The search has a world of its own, so the drawing is safe until it finds a figure. */
function toggleSearch() {
  if (state.search) return stop();
  if (!mayRun()) return;
  stop();
  const world = new World(state.world.size);
  state.search = { world, attempts: searchForInvariance(world, state.rule, state.boundary === "torus") };
  control("invariance").textContent = "Stop";
}

const ACTIONS = {
  "play click": () => { const isOff = !state.stepsLeft; stop(); if (isOff && mayRun()) runFor(Infinity); },
  "step click": () => { stop(); if (mayRun()) step(); },
  "run click": () => { stop(); if (mayRun("steps")) runFor(numberIn("steps")); },
  "invariance click": toggleSearch,
  "fill click": () => { if (mayRun("region", "density")) { fill(); adopt({ title: UNTITLED }); edited(); } },
  "boundary change": () => { state.boundary = control("boundary").value; edited(); },
  "slice input": () => (state.slice = control("slice").valueAsNumber),
  "closer click": () => editor.zoomBy(2),
  "further click": () => editor.zoomBy(0.5),
  "clear click": clear,
  "rewind click": rewind,
  "redo click": () => showDraft(1),
  "reset click": () => { state.slice = load(opening); edited(); },
  "dismiss click": () => { control("finding").textContent = ""; say("file", ""); },
  "save click": save,
  "load click": () => control("file").click(),
  "file change": async () => {
    const [file] = control("file").files, rle3 = await file.text();
    control("file").value = "";
    try {
      state.slice = load({ rle3, title: file.name });
      edited();
      explainDefaults(rle3);
    } catch (error) { say("file", error.message); }
  },
  ...Object.fromEntries(Object.keys(FIELDS).flatMap((id) => [
    [`${id} change`, () => isSound(id)],
    // An error that went only on leaving the field would move the buttons under a click.
    [`${id} input`, () => say(id, "")],
  ])),
};
for (const [name, action] of Object.entries(ACTIONS)) {
  const [id, event] = name.split(" ");
  control(id).addEventListener(event, async () => { await action(); redraw(); });
}
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range], [type=file])");
  if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  if (event.shiftKey) control("redo").click();
  else control("rewind").click();
});

function draw() {
  const canvas = control("cube"), { slice } = state, { world } = state.search ?? state, { size } = world, cells = world.cells();
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const middle = (size - 1) / 2, fading = state.rule.states > 2 ? world.cells(world.stage) : [];
  cubes.draw(cells, camera, { centre: [middle, middle, middle], radius: 0.9 * size, size, slice, fading });
  editor.draw();
  Object.assign(control("slice"), { max: size - 1, value: slice });
  control("depth").textContent = slice;
  control("redo").disabled = drafts.at === drafts.all.length - 1;
  document.querySelector("h1").textContent = state.title;
  control("comments").textContent = state.comments;
  control("status").textContent = `Step ${state.generation} · ${(cells.length / 3).toLocaleString("en")} cells · ${ruleText(state.rule)}`;
}

function searchOn() {
  const { world, attempts } = state.search, { value: attempt, done } = attempts.next();
  if (done) {
    const found = world.centred(world.size, state.boundary === "torus");
    adopt({ world: found, generation: 0, title: UNTITLED, comments: "", slice: found.cells()[2] });
    edited();
  }
  control("finding").textContent = `${done ? "Found a still life in" : "Searching:"} attempt ${attempt.toLocaleString("en")}`;
  redraw();
}

/** Play keeps a watchable pace; Run and the search take as many steps as fit in a frame. */
function tick(now) {
  if (state.stepsLeft === Infinity && now - lastStep >= PLAY_MILLISECONDS) {
    lastStep = now;
    step();
  }
  for (const until = performance.now() + 60; state.search && performance.now() < until; ) searchOn();
  for (const until = performance.now() + 12; Number.isFinite(state.stepsLeft) && state.stepsLeft && performance.now() < until; ) {
    step();
    runFor(state.stepsLeft - 1);
  }
  if (isStale) draw();
  isStale = false;
  requestAnimationFrame(tick);
}

if (start.rle3) state.slice = load(start);
else { fill(); adopt({}); }
drafts.add(state);
const opening = drafts.current;
if (start.isRle3File) explainDefaults(start.rle3);
if (!start.plays && drafts.restore()) {
  state.slice = load(drafts.current);
  control("finding").textContent = "This is your last edit, which the browser kept.";
}
if (start.plays) runFor(Infinity);
control("message").hidden = Boolean(cubes.gl);
addEventListener("resize", redraw);
requestAnimationFrame(tick);
