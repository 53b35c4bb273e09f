// @ts-check
// The timeline: a strip for the whole session, and below it as many steps as fit, evenly spaced.

const MARGIN = 58;
const STEP_WIDTH_MIN = 16;
const TICK_WIDTH = 90;
const STRIP = { top: 2, height: 16 };
const LANES = { top: 44, inputs: 58, calls: 98, kernel: 150, scores: 205, axis: 224 };
const BAR_HEIGHT = { kernel: 30, scores: 44 };

/** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
const shape = (tag, attributes, text = "") => {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = visible(text);
  return element;
};

class Timeline {
  /** @param {SessionRecord} record @param {Step | undefined} selected @param {number} width */
  constructor(record, selected, width) {
    const { steps } = record;
    const room = width - MARGIN;
    const fitting = Math.min(Math.floor(room / STEP_WIDTH_MIN), steps.length);
    this.record = record;
    this.selected = selected;
    this.width = width;
    this.first = Math.max(0, Math.min((selected?.place ?? 0) - Math.floor(fitting / 2), steps.length - fitting));
    this.shown = steps.slice(this.first, this.first + fitting);
    this.stepWidth = room / fitting;
    const height = LANES.axis + 6;
    this.drawing = shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Inputs, calls and kernel events in order" });
  }

  /** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
  add(tag, attributes, text) {
    return this.drawing.appendChild(shape(tag, attributes, text));
  }

  /**
   * The middle of a step's column. One that is out of sight is at the edge.
   * @param {number} place
   */
  x(place) {
    return Math.max(MARGIN, MARGIN + (place - this.first + 0.5) * this.stepWidth);
  }

  drawStrip() {
    const { steps } = this.record;
    const scale = (this.width - MARGIN - 2) / steps.length;
    const box = { y: STRIP.top, height: STRIP.height };
    this.add("text", { x: 0, y: STRIP.top + 12 }, "session");
    const strip = this.add("rect", { ...box, x: MARGIN, width: steps.length * scale, class: "column chosen", id: "strip" });
    strip.onclick = (click) => {
      const place = Math.floor((click.clientX - strip.getBoundingClientRect().left) / scale);
      go(this.record.placeOf(steps[Math.min(place, steps.length - 1)]));
    };

    const marks = new Map(steps.filter(isFlagged).map((step) => [Math.round(MARGIN + (step.place + 0.5) * scale), stepColour(step)]));
    for (const [x, colour] of marks) this.add("rect", { ...box, x: x - 1, width: 2, class: `shape ${colour}`, "pointer-events": "none" });
    this.add("rect", { ...box, x: MARGIN + this.first * scale, width: Math.max(this.shown.length * scale, 2), class: "window" });
    const range = `steps ${this.first + 1} to ${this.first + this.shown.length} of ${steps.length}`;
    this.add("text", { x: MARGIN, y: STRIP.top + STRIP.height + 14 }, range);
  }

  drawAxes() {
    for (const name of /** @type {const} */ (["inputs", "calls", "kernel", "scores"])) {
      this.add("text", { x: 0, y: LANES[name] + (name === "kernel" || name === "scores" ? -6 : 4) }, name);
      this.add("line", { x1: MARGIN, x2: this.width, y1: LANES[name], y2: LANES[name], class: "grid" });
    }
    const limit = LANES.scores - BAR_HEIGHT.scores * (index.threshold ?? 1);
    this.add("line", { x1: MARGIN, x2: this.width, y1: limit, y2: limit, class: "limit" });

    this.add("text", { x: 0, y: LANES.axis }, "UTC");
    const every = Math.ceil(TICK_WIDTH / this.stepWidth);
    for (const step of this.shown.filter((_, at) => at % every === 0)) {
      const x = this.x(step.place);
      this.add("line", { x1: x, x2: x, y1: LANES.scores, y2: LANES.scores + 6, class: "link dim" });
      if (x + TICK_WIDTH / 3 < this.width) this.add("text", { x, y: LANES.axis, "text-anchor": "middle", class: "tick" }, clockText(step.time).slice(0, 8));
    }
  }

  /** @param {number} x @param {number} width @param {"kernel" | "scores"} lane @param {number} share @param {string} colour */
  drawBar(x, width, lane, share, colour) {
    const height = BAR_HEIGHT[lane] * Math.min(share, 1);
    if (height > 0) this.add("rect", { x, y: LANES[lane] - height, width, height, class: `shape ${colour}` });
  }

  /** @param {Step} step */
  eventCount(step) {
    const { byCall, omitted } = this.record.events;
    return step.tool ? (byCall.get(step)?.length ?? 0) + (omitted.get(step.id) ?? 0) : 0;
  }

  /** @param {Step} step */
  drawStep(step) {
    const x = this.x(step.place);
    const colour = stepColour(step);
    if (!step.tool) {
      this.add("circle", { cx: x, cy: LANES.inputs, r: 4.5, class: `shape ${colour}` });
      return;
    }

    // Only lines that matter are drawn, since most calls have one and the same cause.
    if (step.from !== undefined && (isFlagged(step) || step === this.selected || step.trust === "untrusted")) {
      const look = { class: `link ${colour}`, "stroke-width": step === this.selected ? 2 : 1 };
      this.add("line", { x1: this.x(step.from), y1: LANES.inputs + 4, x2: x, y2: LANES.calls, ...look });
    }
    const turn = isFlagged(step) ? 45 : 0;
    this.add("rect", { x: x - 4.5, y: LANES.calls - 4.5, width: 9, height: 9, class: `shape call ${colour}`, transform: `rotate(${turn} ${x} ${LANES.calls})` });
    this.drawBar(x - 4, 8, "kernel", Math.log10(this.eventCount(step) + 1) / 4, step.findings.length ? "red" : "dim");
    this.drawBar(x - 5, 4, "scores", step.drift ?? 0, "blue");
    this.drawBar(x + 1, 4, "scores", step.anomaly ?? 0, "amber");
  }

  /** @param {Step} step @param {string} style */
  drawColumn(step, style) {
    const x = this.x(step.place) - this.stepWidth / 2;
    const column = this.add("rect", { x, y: LANES.top, width: this.stepWidth, height: LANES.scores - LANES.top, class: style });
    column.append(shape("title", {}, `${stepText(step)}${step.tool ? ` (${counted(this.eventCount(step), "kernel event")})` : ""}`));
    column.onclick = () => go(this.record.placeOf(step));
  }

  draw() {
    if (this.selected) this.drawColumn(this.selected, "chosen");
    this.drawStrip();
    this.drawAxes();
    for (const step of this.shown) this.drawStep(step);
    for (const step of this.shown) this.drawColumn(step, "column");
    return this.drawing;
  }
}

const legend = () => {
  const entries = [
    ["green", "●", "prompt"],
    ["dim", "●", "other input"],
    ["blue", "■", "allowed call"],
    ["amber", "◆", "flagged, went ahead"],
    ["red", "◆", "stopped, or has a finding"],
    ["dim", "╲", "cause"],
    ["dim", "▮", "kernel events (1 to 10,000, log scale)"],
    ["blue", "▮", "drift"],
    ["amber", "▮", "anomaly"],
    ["red", "╌", "threshold"],
  ];
  return withId("legend", make("p", "", ...entries.map(([colour, sign, meaning]) => make("span", "", make("span", colour, sign), ` ${meaning}`))));
};
