// One slice of the world as a board of cells. Pressing toggles a cell, and dragging paints on.

const MOST_ZOOM = 8;

class SliceEditor {
  /** `changed` is called for each cell, and `finished` once for a whole stroke. */
  constructor(canvas, state, changed, finished) {
    Object.assign(this, { canvas, state, changed, zoom: 1, cursor: null });
    let stroke = null;
    // The board is measured once, so that a stroke does not follow it if the page moves.
    const cellAt = ({ clientX, clientY }, box) => [(clientX - box.left) / box.width, (clientY - box.top) / box.height].map((at) => Math.floor(at * state.world.size));
    const takeBack = () => {
      stroke?.undoings.reverse().forEach((undo) => undo());
      stroke = null;
      changed();
    };
    canvas.onpointerdown = (event) => {
      if (stroke || !event.isPrimary) return takeBack(); // two fingers pan
      const box = canvas.getBoundingClientRect(), { world } = state;
      document.activeElement.blur(); // a typed size takes effect, and the board that was aimed at is gone
      if (event.button || event.ctrlKey || state.world !== world) return;
      canvas.setPointerCapture(event.pointerId);
      this.cursor = cellAt(event, box);
      stroke = { box, last: this.cursor, paint: 1 - (world.alive[this.#index(this.cursor)] ?? 0), undoings: [] };
      canvas.onpointermove(event);
    };
    canvas.onpointermove = (event) => {
      if (!stroke) return;
      const { last, paint, undoings } = stroke, to = cellAt(event, stroke.box), steps = Math.max(1, ...to.map((at, axis) => Math.abs(at - last[axis])));
      for (let done = 0; done <= steps; done++) undoings.push(this.#set(last.map((at, axis) => Math.round(at + ((to[axis] - at) * done) / steps)), paint));
      stroke.last = to;
    };
    canvas.onpointerup = () => {
      if (stroke) finished();
      stroke = null;
    };
    canvas.onpointercancel = takeBack;
    canvas.onkeydown = (event) => {
      const { size } = state.world, within = (at) => Math.max(0, Math.min(size - 1, at));
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const rise = { PageUp: 1, PageDown: -1 }[event.key], factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      const toggles = [" ", "Enter"].includes(event.key);
      if (event.ctrlKey || event.metaKey || !(move || rise || factor || toggles)) return;
      event.preventDefault();
      this.cursor = (this.cursor ?? [size >> 1, size >> 1]).map((at, axis) => within(at + (move?.[axis] ?? 0)));
      state.slice = within(state.slice + (rise ?? 0));
      if (toggles) {
        this.#set(this.cursor, 1 - state.world.alive[this.#index(this.cursor)]);
        finished();
      }
      this.zoomBy(factor ?? 1);
    };
  }

  /** Keeps the cursor in the middle, or else what was there. */
  zoomBy(factor) {
    const { canvas, cursor } = this, frame = canvas.parentElement, side = frame.clientWidth;
    const middle = cursor?.map((at) => (at + 0.5) / this.state.world.size) ?? [frame.scrollLeft, frame.scrollTop].map((at) => (at + side / 2) / canvas.clientWidth);
    this.zoom = Math.max(1, Math.min(MOST_ZOOM, this.zoom * factor));
    canvas.style.width = `${100 * this.zoom}%`;
    canvas.width = canvas.height = Math.min(3072, 768 * this.zoom);
    frame.scrollTo(...middle.map((at) => at * canvas.clientWidth - side / 2));
    this.changed();
  }

  /** Cells of the slices on either side show as dots, to line a figure up. */
  draw() {
    const { world, slice } = this.state, { size } = world;
    const pen = this.canvas.getContext("2d"), side = this.canvas.width, cell = side / size;
    pen.clearRect(0, 0, side, side);
    pen.fillStyle = "#dde1e6";
    for (let line = 1; line < size; line++) {
      pen.fillRect(line * cell - 1, 0, 2, side);
      pen.fillRect(0, line * cell - 1, side, 2);
    }
    const layers = [[world.alive, slice - 1, "#a9c1f5", 0.36], [world.alive, slice + 1, "#a9c1f5", 0.36], [world.stage, slice, "#d8c4e0", 0.2], [world.alive, slice, "#f59e0b", 0.04]];
    for (const [cells, z, colour, inset] of layers) {
      pen.fillStyle = colour;
      for (let y = 0; y < size; y++)
        for (let x = 0; x < size; x++)
          if (cells[world.index(x, y, z)])
            pen.fillRect((x + inset) * cell, (y + inset) * cell, (1 - 2 * inset) * cell, (1 - 2 * inset) * cell);
    }
    Object.assign(pen, { strokeStyle: "#2563eb", lineWidth: 4 });
    if (this.cursor) pen.strokeRect(...this.cursor.map((at) => at * cell), cell, cell);
  }

  #index([x, y]) {
    const { world, slice } = this.state;
    return Math.min(x, y) >= 0 && Math.max(x, y) < world.size ? world.index(x, y, slice) : -1;
  }

  /** Returns what takes it back. */
  #set(cell, value) {
    const at = this.#index(cell), { alive, stage } = this.state.world, before = [alive[at], stage[at]];
    if (at >= 0) [alive[at], stage[at]] = [value, 0];
    this.changed();
    return () => at >= 0 && ([alive[at], stage[at]] = before);
  }
}
