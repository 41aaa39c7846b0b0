// What the user has made, for Rewind and Redo. The browser keeps it, to outlive a reload.

const MOST_DRAFTS = 50;
const MOST_KEPT_CHARACTERS = 200_000; // all local pages may share one small store

class Drafts {
  /** A page that starts from something else does not take up this one's drafts. */
  constructor(start) {
    const digest = [...JSON.stringify(start)].reduce((hash, sign) => (Math.imul(hash, 31) + sign.codePointAt(0)) | 0, 0);
    Object.assign(this, { key: `triptych ${location.pathname} ${digest}`, all: [], at: -1, seen: new Set(), hasEdited: false });
  }

  get current() {
    return this.all[this.at];
  }

  /** An edit ends what could be redone. A world that only ran on does not. */
  add({ world, rule, generation, title, comments, boundary }, hasRunOn = false) {
    const stages = world.stage.some(Boolean) ? world.stage.join().replace(/(0,)+/g, (zeros) => `-${zeros.length / 2},`) : "";
    const draft = { rle3: writeRle3(world, rule, generation), stages, generation, title, comments, boundary, hasRunOn };
    if (isSame(draft, this.current)) return;
    const later = hasRunOn ? this.all.slice(this.at + 1).filter((each) => !each.hasRunOn) : [];
    this.all = [...[...this.all.slice(0, this.at + 1), draft].slice(-MOST_DRAFTS), ...later];
    this.at = this.all.length - 1 - later.length;
  }

  move(by) {
    this.at = Math.max(0, Math.min(this.all.length - 1, this.at + by));
    return this.current;
  }

  /** For this tab, and for the next one that opens, with what other tabs have made. Returns whether the browser had room, and allowed it. */
  keep() {
    const { all, at, current, seen } = this;
    const write = (store, others) => {
      const whole = JSON.stringify({ all: [...others, ...all], at: others.length + at }), last = others.slice(-1);
      const least = { all: [...last, ...new Set([current, all.at(-1)])], at: last.length };
      store.setItem(this.key, whole.length <= MOST_KEPT_CHARACTERS ? whole : JSON.stringify(least));
    };
    for (const draft of all) seen.add(JSON.stringify(draft));
    try {
      write(sessionStorage, []);
      // A tab that has made nothing must not decide what the next one opens with.
      if (this.hasEdited) write(localStorage, (JSON.parse(localStorage.getItem(this.key))?.all ?? []).filter((draft) => !seen.has(JSON.stringify(draft))));
      return true;
    } catch { return false; }
  }

  /** Takes up what was kept, after how the page began. Returns whether that is something else. */
  restore() {
    let kept;
    try { kept = JSON.parse(sessionStorage.getItem(this.key) ?? localStorage.getItem(this.key)); } catch { return false; }
    if (!kept) return false;
    const before = isSame(kept.all[0], this.current) ? [] : this.all, isEdited = !isSame(kept.all[kept.at], this.current);
    Object.assign(this, { all: [...before, ...kept.all], at: before.length + kept.at });
    for (const draft of this.all) this.seen.add(JSON.stringify(draft));
    return isEdited;
  }
}

function isSame(draft, other) {
  return JSON.stringify(draft) === JSON.stringify(other);
}

/** A draft's stages of decay, in which -n stands for n cells with none. */
function restoreStages(world, stages) {
  let at = 0;
  for (const stage of stages ? stages.split(",").map(Number) : []) stage < 0 ? (at -= stage) : (world.stage[at++] = stage);
}
