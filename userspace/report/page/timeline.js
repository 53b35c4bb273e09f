// @ts-check
// The three lanes and the scores, on a canvas. Steps are evenly spaced, and time stretches between them.
"use strict";

/**
 * An input or a decision.
 * @typedef {{event: string, session: string, id: string, ts: string, time: number, source?: string,
 *   decision?: string, tool?: string, summary?: string, cause?: string, trust?: string, excerpt?: string,
 *   drift?: number, anomaly?: number, reasons?: string[]}} Step
 * @typedef {[time: number, pid: number, session: string, action: string, kind: string, detail: string, parent: number]} Seen
 */

/** @type {(session: string, id: string | undefined) => string} */
const keyOf = (session, id) => `${session}\n${id}`;

class Timeline {
  /** @param {HTMLCanvasElement} canvas @param {Step[]} steps @param {Seen[]} events @param {number} threshold @param {Set<Step>} flagged */
  constructor(canvas, steps, events, threshold, flagged) {
    this.canvas = canvas;
    this.steps = steps;
    this.events = events;
    this.threshold = threshold;
    this.flagged = flagged;
    this.margin = 90;
    this.pitch = 1;
    const times = steps.map((step) => step.time);
    const last = events[events.length - 1]?.[0] ?? 0;
    const marks = [Math.min(events[0]?.[0] ?? Infinity, times[0] ?? Infinity), ...times, Math.max(last, times[times.length - 1] ?? 0) + 1];
    let at = 0;
    /** Each event's place, in steps. */
    this.places = events.map(([time]) => {
      while (at < marks.length - 2 && marks[at + 1] <= time) at++;
      return at - 1 + (time - marks[at]) / (marks[at + 1] - marks[at] || 1);
    });
    /** @type {Map<string, number>} */
    this.inputs = new Map();
    steps.forEach((step, index) => step.decision || this.inputs.set(keyOf(step.session, step.id), index));
    /** @type {Map<string, [number, number]>} */
    this.spans = new Map();
    /** @type {[number, number]} */
    let span = [0, 0];
    events.forEach((event, index) => {
      const before = events[index - 1];
      // Most events are of the same call as the one before, and need no look-up.
      if (before?.[2] !== event[2] || before[3] !== event[3]) {
        const key = keyOf(event[2], event[3]);
        span = this.spans.get(key) ?? [this.places[index], 0];
        this.spans.set(key, span);
      }
      span[1] = this.places[index];
    });
  }

  /** @param {number} place */
  x(place) {
    return this.margin + (place + 1) * this.pitch;
  }

  /**
   * The action nearest to a point, or undefined.
   * @param {number} x
   */
  actionAt(x) {
    const index = Math.round((x - this.margin) / this.pitch - 1);
    return [0, 1, -1, 2, -2].map((offset) => this.steps[index + offset]).find((step) => step?.decision);
  }

  /** @param {Step | undefined} selected */
  draw(selected) {
    const [inputs, actions, kernel, floor, reach, height] = [22, 66, 110, 200, 56, 212];
    const room = this.canvas.parentElement?.clientWidth ?? 800;
    const width = Math.max(room, Math.min(16000, this.margin + 14 * this.steps.length));
    const ratio = width > room ? 1 : devicePixelRatio;
    this.pitch = (width - this.margin - 12) / (this.steps.length + 1);
    Object.assign(this.canvas, { width: width * ratio, height: height * ratio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const style = getComputedStyle(document.documentElement);
    /** @type {(colour: string) => void} */
    const use = (colour) => void (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${colour}`));
    /** @type {(x1: number, y1: number, x2: number, y2: number) => void} */
    const line = (x1, y1, x2, y2) => (pen.beginPath(), pen.moveTo(x1, y1), pen.lineTo(x2, y2), pen.stroke());
    /** @type {(x: number, y: number, radius: number) => void} */
    const dot = (x, y, radius) => (pen.beginPath(), pen.arc(x, y, radius, 0, 7), pen.fill());
    pen.scale(ratio, ratio);
    pen.font = "12px system-ui, sans-serif";

    const limit = floor - reach * this.threshold;
    for (const [name, y] of Object.entries({ inputs, actions, kernel, threshold: limit })) {
      use("dim");
      pen.fillText(name, 10, y + 4);
      use(y === limit ? "red" : "line");
      pen.setLineDash(y === limit ? [4, 4] : []);
      line(this.margin, y, width, y);
    }
    pen.setLineDash([]);
    use("blue");
    pen.fillText("drift", 10, floor - 12);
    use("amber");
    pen.fillText("anomaly", 10, floor + 2);
    use("dim");
    for (const x of new Set(this.places.map((place) => Math.round(this.x(place))))) pen.fillRect(x, kernel - 6, 1, 12);

    this.steps.forEach((step, index) => {
      const x = this.x(index);
      if (!step.decision) {
        use(["user_turn", "system_prompt"].includes(step.source ?? "") ? "green" : "amber");
        dot(x, inputs, 5);
        return;
      }
      const cause = this.inputs.get(keyOf(step.session, step.cause));
      const span = this.spans.get(keyOf(step.session, step.id));
      pen.lineWidth = step === selected ? 2.5 : 1;
      use(this.flagged.has(step) ? "red" : step === selected ? "blue" : "line");
      if (cause !== undefined) line(this.x(cause), inputs + 5, x, actions);
      for (const place of span ?? []) line(x, actions, this.x(place), kernel - 6);
      use(this.flagged.has(step) ? "red" : "blue");
      dot(x, actions, step === selected ? 8 : 5);
      use("blue");
      pen.fillRect(x - 5, floor, 4, -1 - reach * (step.drift ?? 0));
      use("amber");
      pen.fillRect(x + 1, floor, 4, -1 - reach * (step.anomaly ?? 0));
    });
  }
}
