// @ts-check
// The verdict, the findings and the selected action. An agent's text only ever becomes a text node.

/**
 * @typedef {{id: string, source: string, trust: string, origin?: string, excerpt?: string,
 *   planted?: {session?: string, origin?: string}}} Cause
 * @typedef {{kind: string, confidence: string, session: string, action?: string, summary: string, next: string, cause?: Cause,
 *   said?: {tool: string, summary: string, decision: string}, evidence: {program: string, pid?: number, text: string}[]}} Finding
 * @typedef {{verdict: string, findings: Finding[], sessions: {id: string, agent: string, started: string}[],
 *   coverage: {events: number, lost: number, decisions: number, stopped: number, gaps: string[], notes: string[]},
 *   threshold: number}} Verdict
 * page_steps.h and page_events.h explain these:
 * @typedef {{id: string, text: string, cut?: boolean}} InputText
 * @typedef {{id: string, steps: Step[], texts: InputText[]}} PackedSession
 * @typedef {{calls: [string, string][], facts: [string, string, number?][], rows: number[], omitted: number}} PackedEvents
 */

const ROWS_MAX = 400;
/** @type {(id: string) => HTMLInputElement} */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {[Verdict, PackedSession[], PackedEvents]} */
const [report, recorded, packed] = JSON.parse(part("data").textContent ?? "");

/** @type {(packed: PackedEvents) => Seen[]} */
const unpack = ({ calls, facts, rows }) => {
  /** @type {Seen[]} */
  const all = [];
  for (let at = 0, time = 0, pid = 0, index = 0; at < rows.length; at += 4) {
    time += rows[at];
    pid += rows[at + 1];
    index += rows[at + 2];
    const call = calls[index];
    const fact = facts[rows[at + 3]];
    all.push([time, pid, call[0], call[1], fact[0], fact[1], fact[2] ?? 0]);
  }
  return all;
};

const events = unpack(packed);
const steps = recorded.flatMap((session) => session.steps.map((step) => Object.assign(step, { session: session.id, time: Date.parse(step.ts) })));
const texts = new Map(recorded.flatMap((session) => session.texts.map((text) => [keyOf(session.id, text.id), text])));

/**
 * Spells out controls, direction marks and all else that can't be seen.
 * @type {(text: string) => string}
 */
const visible = (text) => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (mark) => `\\u${(mark.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);

/** @type {(tag: string, style: string, ...children: (string | Node)[]) => HTMLElement} */
const make = (tag, style, ...children) => {
  const element = Object.assign(document.createElement(tag), { className: style });
  element.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return element;
};

/** @type {(tag: string, lines: string[]) => HTMLElement} */
const block = (tag, lines) => {
  const more = lines.length > ROWS_MAX ? [`… and ${lines.length - ROWS_MAX} more; search to narrow them`] : [];
  return Object.assign(make(tag, ""), { textContent: [...lines.slice(0, ROWS_MAX), ...more].map(visible).join("\n") });
};

/** @type {(rows: Record<string, (string | undefined)[]>) => HTMLElement} */
const facts = (rows) =>
  make("dl", "", ...Object.entries(rows).flatMap(([name, lines]) => {
    const known = lines.flatMap((line) => line || []);
    return known.length ? [make("dt", "", name), block("dd", known)] : [];
  }));

events.sort((a, b) => a[0] - b[0]);
steps.sort((a, b) => a.time - b.time);
const actions = steps.filter((step) => step.decision);
const grave = report.findings.filter((finding) => finding.confidence !== "low");
/** @type {(finding: Finding) => Step | undefined} */
const actionOf = (finding) => actions.find((step) => step.session === finding.session && step.id === finding.action);
const flagged = new Set([...actions.filter((step) => step.decision !== "ALLOW"), ...grave.flatMap((finding) => actionOf(finding) ?? [])]);
const timeline = new Timeline(/** @type {HTMLCanvasElement} */ (document.querySelector("canvas")), steps, events, report.threshold, flagged);
/** @type {Step | undefined} */
let selected = grave.map(actionOf)[0] ?? [...flagged][0];
/** @type {Step[]} */
let listed = [];

/** @type {(finding: Finding) => HTMLElement} */
const card = (finding) => {
  const { cause, said } = finding;
  const article = make("article", "",
    make("h3", finding.confidence, `${finding.confidence.toUpperCase()}: ${finding.kind.replace(/_/g, " ")}`),
    facts({
      what: [finding.summary],
      cause: [cause && `${cause.origin || cause.source}, input ${cause.id} (${cause.trust})`, cause?.excerpt && `“${cause.excerpt}”`],
      planted: [cause?.planted?.session && `by session ${cause.planted.session}, input ${cause.planted.origin}`],
      said: [said && `${said.tool}: ${said.summary} (${said.decision})`],
      did: finding.evidence.map((each) => `${each.program}${each.pid ? ` (pid ${each.pid})` : ":"} ${each.text}`),
      next: [finding.next],
    }));
  if (actionOf(finding))
    article.appendChild(make("button", "", "Show the action")).onclick = () => (select(actionOf(finding)), part("scroll").scrollIntoView());
  return article;
};

/**
 * Names the command that prints what the page leaves out. An agent chooses ids, so they are quoted for the shell.
 * @type {(missing: string, ...words: string[]) => HTMLElement}
 */
const pointer = (missing, ...words) => {
  const quoted = words.map((word) => (/^[\w.:@=/-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`));
  return make("p", "dim", `${missing}: `, make("code", "", `sidelight ${quoted.join(" ")}`));
};

/**
 * The input around the step's excerpt, which is marked.
 * @type {(input: InputText, step: Step) => HTMLElement[]}
 */
const highlight = ({ text, cut }, step) => {
  const excerpt = step.excerpt ?? "";
  const words = excerpt.match(/[\p{L}\p{N}]+/gu) ?? [];
  const found = words.length ? new RegExp(words.join("[^\\p{L}\\p{N}]+"), "u").exec(text) : null;
  const from = found ? Math.max(found.index - 600, 0) : 0;
  const to = found ? found.index + found[0].length + 600 : 3000;
  const passage = found
    ? [text.slice(from, found.index), make("mark", "", found[0]), text.slice(found.index + found[0].length, to)]
    : [...(excerpt ? [make("mark", "", excerpt), cut ? " (from:) " : " (decoded from:) "] : []), text.slice(0, to)];
  const whole = !cut && from === 0 && to >= text.length;
  return [make("pre", "", ...passage), ...(whole ? [] : [pointer("For the whole input", "cause", "--full", "--", step.session, step.id)])];
};

/** @type {(step: Step) => HTMLElement[]} */
const describe = (step) => {
  const input = steps[timeline.inputs.get(keyOf(step.session, step.cause)) ?? -1];
  const about = facts({
    call: [`${step.tool ?? step.event} ${step.id}`, step.summary],
    decision: [`${step.decision}; drift ${step.drift}, anomaly ${step.anomaly}`],
    why: step.reasons ?? [],
    cause: [input ? `input ${input.id}, ${input.source} (${step.trust})` : step.trust],
  });
  const text = texts.get(keyOf(step.session, step.cause));
  return text ? [about, ...highlight(text, step)] : [about];
};

/** @type {(own: Seen[]) => string[]} */
const processTree = (own) => {
  /** @type {Map<number, {name: string, children: number[], root: boolean}>} */
  const nodes = new Map();
  for (const [, pid, , , kind, detail, parent] of own) {
    const node = nodes.get(pid) ?? { name: kind === "fork" ? "(a copy of its parent)" : "(already running)", children: [], root: !nodes.has(parent) };
    if (!nodes.has(pid)) nodes.get(parent)?.children.push(pid);
    nodes.set(pid, kind === "exec" ? { ...node, name: detail.slice(detail.indexOf(": ") + 2, 200) } : node);
  }
  /** @type {(pid: number, depth: number) => string[]} */
  const below = (pid, depth) => [
    `${"  ".repeat(depth)}${pid} ${nodes.get(pid)?.name}`,
    ...(depth < 64 ? nodes.get(pid)?.children ?? [] : []).flatMap((child) => below(child, depth + 1)),
  ];
  return [...nodes].flatMap(([pid, node]) => (node.root ? below(pid, 0) : []));
};

/** @type {(step: Step | undefined) => void} */
const select = (step) => {
  selected = step;
  const [query, kind] = [part("search").value.toLowerCase(), part("kind").value];
  /** @type {(event: Seen) => boolean} */
  const fits = (event) => (!kind || event[4] === kind) && (!query || event[5].toLowerCase().includes(query));
  const hits = new Set(query || kind ? events.filter(fits).map((event) => keyOf(event[2], event[3])) : []);
  listed = actions.filter((each) => (!part("flagged").checked || flagged.has(each)) &&
    (hits.has(keyOf(each.session, each.id)) || (!kind && `${each.id} ${each.tool} ${each.summary}`.toLowerCase().includes(query))));
  const first = Math.max(0, (step ? listed.indexOf(step) : 0) - ROWS_MAX / 2);
  part("actions").replaceChildren(make("h3", "", `Actions (${listed.length})`), ...listed.slice(first, first + ROWS_MAX).map((each) => {
    const button = make("button", flagged.has(each) ? "high" : "", `${each.tool ?? each.event}: ${(each.summary ?? "").slice(0, 90)}`);
    button.setAttribute("aria-current", String(each === step));
    button.onclick = () => (select(each), /** @type {HTMLElement} */ (document.querySelector('[aria-current="true"]')).focus());
    return button;
  }));
  const own = step ? events.filter((event) => event[2] === step.session && event[3] === step.id) : events;
  const shown = own.filter(fits);
  const rest = step && (packed.omitted || shown.length > ROWS_MAX) ? [pointer("For all of this call's events", "events", `--action=${step.id}`, "--", step.session)] : [];
  const rows = shown.map((event, index) => index < ROWS_MAX ? `${new Date(event[0]).toISOString().slice(11, 23)} ${event[1]} ${event[4]} ${event[5]}` : "");
  part("said").replaceChildren(make("h3", "", "What it said"), ...(step ? describe(step) : [make("p", "dim", "Select an action.")]));
  part("did").replaceChildren(make("h3", "", step ? "What it did" : "All that the kernel saw"), ...(step ? [block("pre", processTree(own))] : []),
    make("p", "dim", `${shown.length} events, times in UTC`), ...rest, block("pre", rows));
  timeline.draw(step);
  if (step) part("scroll").scrollLeft = timeline.x(steps.indexOf(step)) - part("scroll").clientWidth / 2;
};

const { coverage, sessions } = report;
part("verdict").className = report.verdict;
part("verdict").textContent = report.verdict === "findings" ? `${grave.length} finding${grave.length === 1 ? "" : "s"}` : report.verdict === "clean" ? "Clean" : "Degraded: the record has gaps";
part("extent").append(visible(`${sessions[0].agent}, session ${sessions[0].id}${sessions.length > 1 ? ` and ${sessions.length - 1} more` : ""}, ` +
  `${sessions[0].started.slice(0, 16).replace("T", " ")} UTC. ${coverage.decisions} actions, ${coverage.stopped} stopped; ${coverage.events} kernel events, ${coverage.lost} lost.`));
const slight = report.findings.filter((finding) => !grave.includes(finding));
part("findings").append(
  facts({ gaps: coverage.gaps, notes: [...coverage.notes, packed.omitted ? `${packed.omitted} events are left out, those of files first; sidelight events lists all` : ""] }),
  ...grave.map(card),
  ...(slight.length ? [make("details", "", make("summary", "", `${slight.length} of low confidence`), ...slight.map(card))] : []));
part("kind").append(...[...new Set(packed.facts.map((fact) => fact[0]))].sort().map((kind) => make("option", "", kind)));

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
part("theme").onclick = () => (document.documentElement.classList.toggle("dark"), timeline.draw(selected));
part("search").oninput = () => select(undefined);
part("kind").onchange = part("flagged").onchange = () => select(selected);
timeline.canvas.onclick = (/** @type {MouseEvent} */ click) => select(timeline.actionAt(click.offsetX));
onresize = () => timeline.draw(selected);
document.onkeydown = (press) => {
  if (press.key === "Escape") (part("search").value = ""), part("search").blur(), select(undefined);
  if (press.target === part("search") || press.ctrlKey || press.metaKey) return;
  if (press.key === "/") press.preventDefault(), part("search").focus();
  if (press.key === "j" || press.key === "k") select(listed[(selected ? listed.indexOf(selected) : -1) + (press.key === "j" ? 1 : -1)] ?? selected);
};
select(selected);
