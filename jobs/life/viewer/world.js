"use strict";

const AROUND = [-1, 0, 1]
  .flatMap((z) => [-1, 0, 1].flatMap((y) => [-1, 0, 1].map((x) => [x, y, z])))
  .filter((offset) => offset.some(Boolean));
const zeros = (offset) => offset.filter((part) => part === 0).length;
const NEIGHBOURHOODS = {
  "": AROUND,
  F: AROUND.filter((offset) => zeros(offset) === 2),
  E: AROUND.filter((offset) => zeros(offset) === 1),
  C: AROUND.filter((offset) => zeros(offset) === 0),
  H: AROUND.filter(([x, y, z]) => zeros([x, y, z]) === 2 || x + y + z === 0),
};

/** A cube of cells, a byte each, x fastest. */
class World {
  constructor(size) {
    this.size = size;
    this.alive = new Uint8Array(size ** 3);
    this.stage = new Uint8Array(size ** 3); // of decay, or 0
  }

  index(x, y, z) {
    return x + this.size * (y + this.size * z);
  }

  /** The live cells as x, y, z, x, y, z..., in the order of `alive`; or those in `stage`. */
  cells(alive = this.alive) {
    const { size } = this;
    const cells = new Int16Array(3 * alive.reduce((sum, cell) => sum + (cell > 0), 0));
    for (let z = 0, at = 0, filled = 0; z < size; z++)
      for (let y = 0; y < size; y++)
        for (let x = 0; x < size; x++)
          if (alive[at++]) {
            cells[filled++] = x;
            cells[filled++] = y;
            cells[filled++] = z;
          }
    return cells;
  }

  /** Sets those of the cells, moved by `shift`, that fall inside. */
  add(cells, shift = [0, 0, 0]) {
    for (let i = 0; i < cells.length; i += 3) {
      const cell = shift.map((by, axis) => cells[i + axis] + by);
      if (cell.every((at) => at >= 0 && at < this.size)) this.alive[this.index(...cell)] = 1;
    }
    return this;
  }

  /** The same cells, decaying ones too, in the middle of a new world. A figure that lies across a torus's edge is joined up. */
  centred(size, isTorus) {
    const cells = this.cells(this.alive.map((cell, at) => cell | this.stage[at])), old = this.size, world = new World(size);
    const starts = [0, 1, 2].map((axis) => (isTorus ? afterWidestGap(cells.filter((_, i) => i % 3 === axis), old) : 0));
    const joined = cells.map((at, i) => (at - starts[i % 3] + old) % old), { low, high } = boundingBox(joined);
    const span = Math.max(...high.map((at, axis) => at - low[axis] + 1));
    if (span > size) throw new Error(`The cells are ${span} across. Give a size of ${span} or more, or clear them first.`);
    for (let i = 0; i < cells.length; i += 3) {
      const from = this.index(...cells.subarray(i, i + 3)), to = world.index(...low.map((at, axis) => joined[i + axis] + ((size - 1 - at - high[axis]) >> 1)));
      [world.alive[to], world.stage[to]] = [this.alive[from], this.stage[from]];
    }
    return world;
  }

  step(rule, isTorus) {
    const { size, alive } = this;
    const offsets = NEIGHBOURHOODS[rule.neighbourhood];
    const jumps = Int32Array.from(offsets, (offset) => this.index(...offset));
    const counts = new Uint8Array(alive.length);
    const cells = this.cells();
    for (let i = 0; i < cells.length; i += 3) {
      const x = cells[i], y = cells[i + 1], z = cells[i + 2];
      if (Math.min(x, y, z) > 0 && Math.max(x, y, z) < size - 1) {
        const at = this.index(x, y, z);
        for (let k = 0; k < jumps.length; k++) counts[at + jumps[k]]++;
        continue;
      }
      for (const offset of offsets) {
        const a = x + offset[0], b = y + offset[1], c = z + offset[2];
        if (isTorus || (Math.min(a, b, c) >= 0 && Math.max(a, b, c) < size))
          counts[this.index((a + size) % size, (b + size) % size, (c + size) % size)]++;
      }
    }
    const { stage } = this, stages = rule.states - 2;
    for (let at = 0; at < alive.length; at++) {
      const was = alive[at], isDecaying = !was && stage[at];
      alive[at] = isDecaying ? 0 : ((was ? rule.survival : rule.birth) >> counts[at]) & 1;
      const next = isDecaying ? stage[at] + 1 : was & ~alive[at];
      stage[at] = next > stages ? 0 : next;
    }
  }

  /** An exact number of cells in a centred cube; both arguments are per cent. */
  fill(region, density) {
    const side = Math.max(1, Math.floor((this.size * region) / 100));
    const corner = (this.size - side) >> 1;
    let wanted = Math.max(1, Math.floor((density * side ** 3) / 100));
    this.alive.fill(0);
    this.stage.fill(0);
    for (let at = 0; at < side ** 3; at++) {
      if (Math.random() * (side ** 3 - at) >= wanted) continue;
      const cell = [at, at / side, at / side ** 2].map((part) => corner + (Math.floor(part) % side));
      this.alive[this.index(...cell)] = 1;
      wanted--;
    }
  }
}

/** Of places on a circle. */
function afterWidestGap(places, size) {
  const taken = [...new Set(places)].sort((a, b) => a - b), gaps = taken.map((at, i) => (at - taken.at(i - 1) + size - 1) % size);
  return taken[gaps.indexOf(Math.max(...gaps))] ?? 0;
}

function boundingBox(cells) {
  const low = [0, 1, 2].map((axis) => cells[axis] ?? 0), high = low.map((at) => at - !cells.length);
  cells.forEach((at, i) => {
    low[i % 3] = Math.min(low[i % 3], at);
    high[i % 3] = Math.max(high[i % 3], at);
  });
  return { low, high, centre: low.map((at, axis) => (at + high[axis]) / 2) };
}
