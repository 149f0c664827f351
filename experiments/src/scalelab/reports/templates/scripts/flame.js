// The flame graph is plotly's icicle chart. This chooses its frames, labels and colours.

const ROW_HEIGHT = 22, LETTER_WIDTH = 7.3;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function duration(seconds) {
  const [unit, length] = [["s", 1], ["ms", 1e-3]].find(([, least]) => seconds >= least) ?? ["µs", 1e-6];
  return seconds ? `${figure(seconds / length, 3)} ${unit}` : "0";
}

// Callers first. A frame's key is its path, by which it is found again in newer data.
function framesOf(frame, parent = null) {
  Object.assign(frame, { parent, key: `${parent?.key}\n${frame.place} ${frame.name}`, amounts: [frame.share, ...frame.seconds] });
  return [frame, ...frame.children.flatMap((child) => framesOf(child, frame))];
}

const callersOf = (frame) => (frame.parent ? [...callersOf(frame.parent), frame.parent] : []);

class FlameGraph {
  constructor(holder) {
    const part = (name) => holder.querySelector(`.${name}`);
    Object.assign(this, { holder, plot: part("plot"), tip: part("tip"), search: part("search"), found: part("found"), reset: part("reset") });
    this.search.oninput = () => this.draw();
    onEnter(this.search, () => this.zoomTo(this.matches[(this.matches.indexOf(this.zoomed) + 1) % this.matches.length]));
    this.reset.onclick = () => this.zoomTo(this.root);
    part("periods").onchange = () => this.draw();
    this.plot.onkeydown = (event) => this.press(event);
    this.plot.onfocus = () => this.plot.matches(":focus-visible") && this.select(this.selected ?? this.zoomed);
    this.plot.onblur = () => this.selected && this.select(null);
    this.plot.onmouseleave = () => this.describe(this.selected);
  }

  load() {
    this.root = JSON.parse(this.holder.dataset.flame);
    this.frames = framesOf(this.root);
    const again = (frame) => this.frames.find((each) => each.key === frame?.key);
    [this.zoomed, this.selected] = [again(this.zoomed) ?? this.root, again(this.selected)];
    this.holder.querySelector(".periods").hidden = !this.root.periods.length;
    return this.draw();
  }

  get column() {
    return this.root.periods.length ? Number(this.holder.querySelector(".periods :checked").value) : 0;
  }

  // Sets `matches`, and says how much of the time lies in them.
  find() {
    const words = this.search.value.trim().toLowerCase(), amount = (frame) => frame.amounts[this.column];
    const fits = (frame) => words && amount(frame) && `${frame.name}\n${frame.place}`.toLowerCase().includes(words);
    this.matches = this.frames.filter(fits).sort((a, b) => amount(b) - amount(a));
    const outermost = this.matches.filter((frame) => !callersOf(frame).some(fits));
    const share = outermost.reduce((sum, frame) => sum + amount(frame), 0) / amount(this.root);
    this.found.textContent = !words ? "" : !this.matches.length ? "No frame matches."
      : `${plural(this.matches.length, "frame")}, ${percent(share)} of the time. Enter zooms to each.`;
  }

  // Each shown frame's row and width. Early and late steps are drawn to one scale.
  measure() {
    const column = this.column, { amounts } = this.zoomed, boxes = new Map();
    const whole = column ? Math.max(amounts[1], amounts[2]) : amounts[0];
    const width = Math.max(0.02, amounts[column] / whole || 0);
    callersOf(this.zoomed).forEach((frame, row) => boxes.set(frame, { row, left: 0, width }));
    const add = (frame, box) => {
      boxes.set(frame, box);
      let { left } = box;
      for (const child of frame.children.filter((each) => each.amounts[column] / whole > 0.001)) {
        add(child, { row: box.row + 1, left, width: child.amounts[column] / whole });
        left += child.amounts[column] / whole;
      }
    };
    add(this.zoomed, { row: boxes.size, left: 0, width });
    return boxes;
  }

  colourOf(frame) {
    if (this.matches.length) return this.matches.includes(frame) ? "#e879f9" : "#dfe4eb";
    if (!this.column) return frame.is_users ? "#f8b878" : "#c3d0e2";
    const change = (frame.amounts[2] - frame.amounts[1]) / Math.max(...this.root.seconds);
    const strength = Math.min(1, 2.5 * Math.abs(change)), tint = change > 0 ? [250, 112, 96] : [96, 165, 250];
    return `rgb(${tint.map((full) => Math.round(228 + strength * (full - 228)))})`;
  }

  async draw() {
    this.find();
    if (!window.Plotly) return this.plot.replaceChildren(NO_LIBRARY);
    this.boxes = this.measure();
    this.holder.dataset.view = this.column ? "change" : "whole";
    this.reset.ariaDisabled = this.zoomed === this.root;
    const shown = this.shown = [...this.boxes.keys()], pixels = this.plot.clientWidth;
    const width = (frame) => this.boxes.get(frame)?.width ?? 0, id = (frame) => (frame ? `frame${shown.indexOf(frame)}` : "");
    const label = (frame, letters) => (letters < 3 ? "" : plain(shorten(frame.name, letters)));
    const isFirst = !this.plot.on;
    await Plotly.react(this.plot, [{
      type: "icicle", sort: false, tiling: { orientation: "v", pad: 0 }, pathbar: { visible: false }, leaf: { opacity: 1 },
      domain: { x: [0, width(this.root)] }, hoverinfo: "none", textinfo: "text", textposition: "middle left",
      ids: shown.map(id), labels: shown.map(id), parents: shown.map((frame) => id(frame.parent)),
      values: shown.map((frame) => Math.max(0, frame.children.reduce((own, child) => own - width(child), width(frame)))),
      text: shown.map((frame) => label(frame, Math.floor((width(frame) * pixels - 12) / LETTER_WIDTH))),
      textfont: { family: "ui-monospace, monospace", size: 12, color: "#14181f" },
      marker: { colors: shown.map((frame) => (frame === this.selected ? "#fde047" : this.colourOf(frame))), line: { color: themed("paper"), width: 1 } },
    }], {
      width: pixels, height: ROW_HEIGHT * (1 + Math.max(...[...this.boxes.values()].map((box) => box.row))),
      margin: { l: 0, r: 0, t: 0, b: 0 }, paper_bgcolor: themed("paper"),
    }, PLOTTING);
    if (isFirst) {
      const frameAt = ({ points }) => this.shown[points[0].pointNumber];
      this.plot.on("plotly_hover", (event) => this.describe(frameAt(event)));
      this.plot.on("plotly_icicleclick", (event) => {
        this.zoomTo(frameAt(event));
        return false; // plotly's own zoom would hide the callers, and keep the labels cut
      });
    }
    return this.describe(this.selected ?? (this.plot.matches(":hover") && this.frames.find((frame) => frame.key === this.described?.key)));
  }

  describe(frame) {
    const box = this.boxes?.get(frame), { periods } = this.root;
    [this.described, this.tip.hidden] = [frame, !box];
    if (!box) return;
    const inPeriods = periods.map(({ unit }, at) =>
      `${at ? "Late" : "Early"}: ${unit === "step" ? `${duration(frame.seconds[at])} a step` : percent(frame.seconds[at] / this.root.seconds[at])}`);
    const lines = [frame.place, `${percent(frame.share)} of the wall time`, inPeriods.join(". ")].filter(Boolean);
    this.tip.replaceChildren(element("code", {}, frame.name), ...lines.map((line) => element("div", {}, line)));
    const room = this.plot.clientWidth;
    const below = (box.row + 1) * ROW_HEIGHT + 4, height = this.tip.offsetHeight;
    const fits = this.plot.getBoundingClientRect().top + below + height < innerHeight || frame === this.selected;
    this.tip.style.top = `${fits ? below : below - ROW_HEIGHT - 8 - height}px`;
    this.tip.style.left = `${Math.max(0, Math.min(box.left * room, room - this.tip.offsetWidth))}px`;
  }

  zoomTo(frame) {
    if (!frame) return;
    this.zoomed = frame;
    this.selected &&= frame;
    this.draw();
  }

  async select(frame) {
    this.selected = frame;
    await this.draw();
    if (frame) this.tip.scrollIntoView({ block: "nearest" });
  }

  press(event) {
    if (!this.boxes) return;
    const at = this.boxes.has(this.selected) ? this.selected : this.zoomed;
    const inRow = this.shown.filter((frame) => this.boxes.get(frame).row === this.boxes.get(at).row);
    const moves = {
      ArrowUp: at.parent, ArrowDown: at.children.find((child) => this.boxes.has(child)),
      ArrowLeft: inRow[inRow.indexOf(at) - 1], ArrowRight: inRow[inRow.indexOf(at) + 1],
    };
    if (event.key in moves) this.select(moves[event.key] ?? at);
    else if (event.key === "Enter" || event.key === "Escape") this.zoomTo(event.key === "Enter" ? at : this.root);
    else return;
    event.preventDefault();
  }
}

function flameIn(holder) {
  const graph = new FlameGraph(holder);
  return () => graph.load();
}
