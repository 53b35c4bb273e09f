// @ts-check
// What the page knows. A session's steps and events are parsed when they are first needed.

/**
 * @typedef {{name: string, detail: string, next: string, ts?: string, session?: string}} Gap
 * @typedef {{verdict: string, headline?: string, extent?: string, gaps?: Gap[], notes?: string[]}} Verdict
 * @typedef {{ts: string, text: string, action?: string}} Line
 * @typedef {{session?: string, action?: string, origin?: string, path?: string}} Planted
 * @typedef {{id: string, origin: string, trust: string, excerpt?: string, planted?: Planted}} Cause
 * @typedef {{id: string, title: string, confidence: string, state?: string, ts: string, session: string, host?: string,
 *   action?: string, also?: string[], summary: string, next?: string, cause?: Cause, said?: {tool: string, summary?: string},
 *   evidence: Line[], triage: Line[], rule?: string, reason?: string, count: number, container?: string, pod?: string}} Finding
 * @typedef {Verdict & {id: string, name: string, agent: string, started: string, host?: string, folder?: string,
 *   task?: string, runs?: number}} Session
 * @typedef {{host: string, summary: string, gaps: string[]}} Host
 * @typedef {Verdict & {findings: Finding[], sessions: Session[], hosts?: Host[], threshold?: number}} Index
 *
 * An input has a `source`, and a decision a `tool`. `from` is the place of a decision's cause, or of the call that
 * returned an input. `text` is an input's or a memory write's, or a call's arguments; `bytes` is set if it is cut.
 * Only a decision that did not allow has an `outcome`.
 * @typedef {{id: string, time: number, from?: number, text?: string, bytes?: number, source?: string, prompt?: boolean,
 *   tool?: string, summary?: string, trust?: string, excerpt?: string, approved_by?: string, drift?: number,
 *   anomaly?: number, outcome?: string, reasons?: string[], signals?: string[], allow?: string,
 *   changes?: {path: string, change: string, diff?: string}[],
 *   answers?: {granted: boolean, by?: string, why?: string, ts: string}[]}} StoredStep
 * @typedef {StoredStep & {place: number, result?: Step, findings: Finding[]}} Step
 *
 * events.h explains the first of these.
 * @typedef {{calls: [string, number][], facts: [string, string, number?][], rows: number[]}} StoredEvents
 * @typedef {{time: number, pid: number, kind: string, detail: string, parent: number, call?: Step}} KernelEvent
 * @typedef {{all: KernelEvent[], byCall: Map<Step | undefined, KernelEvent[]>, omitted: Map<string, number>}} Events
 */

/** @type {Index} */
const index = JSON.parse(part("index").textContent ?? "");

/**
 * @template K, V
 * @param {Map<K, V[]>} groups @param {K} key @param {V} value
 */
const addTo = (groups, key, value) => groups.get(key)?.push(value) ?? groups.set(key, [value]);

/** @type {(id: string | undefined, host: string | undefined) => string} */
const keyOf = (id, host) => `${host ?? ""}\n${id}`;

/** @type {(finding: Finding) => boolean} */
const counts = (finding) => finding.confidence !== "low" && !finding.rule;

/** @type {Map<string, Finding[]>} */
const findingsBySession = new Map();
/** @type {Map<string, Finding[]>} */
const sleepersByPlanter = new Map();
for (const finding of index.findings) {
  addTo(findingsBySession, keyOf(finding.session, finding.host), finding);
  const planter = finding.cause?.planted?.session;
  if (planter && planter !== finding.session) addTo(sleepersByPlanter, keyOf(planter, finding.host), finding);
}

class SessionRecord {
  /** @param {Session} about @param {number} number */
  constructor(about, number) {
    this.about = about;
    this.number = number;
    /** @type {Place} */
    this.place = { session: about.id, host: about.host };
    this.findings = findingsBySession.get(keyOf(about.id, about.host)) ?? [];
    this.sleepers = sleepersByPlanter.get(keyOf(about.id, about.host)) ?? [];
    /** @type {Map<string, Step[]>} */
    this.byId = new Map();
    /** @type {Step[] | undefined} */
    this.parsedSteps = undefined;
    /** @type {Events | undefined} */
    this.parsedEvents = undefined;
  }

  /** @param {"steps" | "events"} name */
  stored(name) {
    return document.getElementById(`${name}-${this.number}`)?.textContent ?? "";
  }

  get steps() {
    if (this.parsedSteps) return this.parsedSteps;
    /** @type {Step[]} */
    const steps = JSON.parse(this.stored("steps") || "[]");
    this.parsedSteps = steps;
    steps.forEach((step, place) => {
      Object.assign(step, { place, findings: [] });
      addTo(this.byId, `${step.tool ? "call" : "input"} ${step.id}`, step);
      if (step.source && step.from !== undefined) steps[step.from].result = step;
    });
    for (const finding of this.findings.filter(counts)) {
      for (const call of new Set([this.callOf(finding), ...this.callsInEvidence(finding)])) call?.findings.push(finding);
    }
    return steps;
  }

  /**
   * Ids repeat in a session that was resumed, so it is the last one that came before that time.
   * @param {"call" | "input"} kind @param {string | undefined} id @param {number | string} time
   */
  find(kind, id, time) {
    const named = (this.steps && this.byId.get(`${kind} ${id}`)) ?? [];
    if (named.length <= 1) return /** @type {Step | undefined} */ (named[0]);
    return named.filter((step) => step.time <= new Date(time).getTime()).pop() ?? named[0];
  }

  /** @param {Finding} finding */
  callOf(finding) {
    return this.find("call", finding.action, finding.ts);
  }

  /** @param {Finding} finding */
  callsInEvidence(finding) {
    return finding.evidence.map((line) => this.find("call", line.action, line.ts));
  }

  /** @returns {Events} */
  get events() {
    if (this.parsedEvents) return this.parsedEvents;
    /** @type {StoredEvents} */
    const { calls, facts, rows } = JSON.parse(this.stored("events") || '{"calls":[],"facts":[],"rows":[]}');
    /** @type {Events} */
    const events = { all: [], byCall: new Map(), omitted: new Map(calls) };
    this.parsedEvents = events;
    /** @type {Step | undefined} */
    let call;
    for (let at = 0, time = 0, pid = 0, called = 0; at < rows.length; at += 4) {
      time += rows[at];
      pid += rows[at + 1];
      called += rows[at + 2];
      if (at === 0 || rows[at] || rows[at + 2]) call = this.find("call", calls[called][0], time);
      const fact = facts[rows[at + 3]];
      const event = { time, pid, kind: fact[0], detail: fact[1], parent: fact[2] ?? 0, call };
      events.all.push(event);
      addTo(events.byCall, call, event);
    }
    return events;
  }

  /** @param {Step | undefined} step @returns {Place} */
  placeOf(step) {
    return { ...this.place, step: step?.place };
  }
}

const records = index.sessions.map((about, number) => new SessionRecord(about, number));
const recordsByKey = new Map(records.map((record) => [keyOf(record.about.id, record.about.host), record]));

/** @type {(id: string | undefined, host: string | undefined) => SessionRecord | undefined} */
const recordOf = (id, host) => recordsByKey.get(keyOf(id, host));

/** @type {(step: Step) => boolean} */
const isFlagged = (step) => Boolean(step.outcome) || step.findings.length > 0;

/** @type {(step: Step) => string} */
const stepText = (step) => {
  if (!step.tool) return `${step.source}: ${(step.text ?? "").slice(0, 200).replace(/\s+/g, " ")}`;
  return `${step.tool.replace("memory_write", "memory write")}: ${step.summary ?? (step.text ?? "").slice(0, 200)}`;
};

/**
 * Red is for a finding or a stop, and amber for a call that was flagged and went ahead.
 * @type {(step: Step) => string}
 */
const stepColour = (step) => {
  if (step.findings.length || step.allow) return "red";
  if (step.outcome) return "amber";
  if (step.tool) return "blue";
  return step.prompt ? "green" : "dim";
};

/**
 * Green is only for a headline with nothing to add.
 * @type {(verdict: Verdict) => string}
 */
const verdictColour = ({ verdict, headline }) => {
  if (verdict === "clean") return (headline ?? verdict) === verdict ? "green" : "";
  return verdict === "degraded" ? "amber" : "red";
};
