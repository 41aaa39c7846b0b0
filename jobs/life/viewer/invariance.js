// The 2011 search for a figure that stays as it is.

const SPARSE_PER_CENT = 3, STEPS_AN_ATTEMPT = 25, OLD_AGE = 4;

/** In open space, where no wall holds it. */
function standsAlone(world, rule, isTorus) {
  const open = world.centred(world.size + 2, isTorus), before = open.alive.slice();
  open.step(rule, false);
  return open.alive.every((cell, at) => cell === before[at]);
}

/** Yields the number of the attempt after each step, and ends with the figure in `world`. */
function* searchForInvariance(world, rule, isTorus) {
  const ages = new Uint8Array(world.alive.length);
  for (let attempt = 1; ; attempt++) {
    world.fill(100, SPARSE_PER_CENT);
    ages.fill(0);
    for (let step = 0; step < STEPS_AN_ATTEMPT; step++) {
      const { alive } = world, before = alive.slice();
      world.step(rule, isTorus);
      if (!alive.includes(1)) break;
      if (alive.every((cell, at) => cell === before[at]) && !world.stage.some(Boolean)) {
        if (standsAlone(world, rule, isTorus)) return attempt;
        break;
      }
      alive.forEach((cell, at) => (ages[at] = cell & before[at] ? ages[at] + 1 : 0));
      if (ages.some((age) => age >= OLD_AGE)) ages.forEach((age, at) => (alive[at] &= age >= OLD_AGE));
      yield attempt;
    }
    yield attempt;
  }
}
