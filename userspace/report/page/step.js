// @ts-check
// The selected step: what was said, and what the kernel saw.

const EVENTS_A_LOT = 200;
const TREE_DEPTH_MAX = 32;

/**
 * Where the passage is in the text. The gate quotes with plain spaces, and may have cut the last word.
 * @type {(text: string, passage: string) => [number, number] | undefined}
 */
const findPassage = (text, passage) => {
  const exact = passage ? text.indexOf(passage) : -1;
  if (exact >= 0) return [exact, exact + passage.length];
  const words = passage.match(/[\p{L}\p{N}]+/gu) ?? [];
  const found = words.length ? new RegExp(words.join("[^\\p{L}\\p{N}]{0,200}"), "iu").exec(text) : null;
  return found ? [found.index, found.index + found[0].length] : undefined;
};

/**
 * A call's arguments, one to a line and without JSON's escapes.
 * @type {(step: Step) => string}
 */
const readableText = ({ text = "", tool, summary, bytes }) => {
  if (!tool || summary === undefined || bytes || !text.startsWith("{")) return text;
  const members = Object.entries(JSON.parse(text));
  return members.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`).join("\n");
};

/** @type {(record: SessionRecord, title: Child, step: Step, passage?: string) => HTMLElement} */
const textBlock = (record, title, step, passage = "") => {
  const text = readableText(step);
  const span = findPassage(text, passage);
  const pieces = span ? [text.slice(0, span[0]), make("mark", "", text.slice(...span)), text.slice(span[1])] : [text || "(empty)"];
  return make("div", "",
    make("h4", "", title),
    Boolean(passage) && !span && make("p", "", "The passage, as the gate read it: ", make("mark", "", passage)),
    Object.assign(make("pre", "", ...pieces), { tabIndex: 0 }),
    step.bytes !== undefined && make("p", "", command(`This is the start of ${step.bytes} bytes. For all`, "cause", "--full", "--", record.about.id, step.id)));
};

/** @type {(record: SessionRecord, step: Step, passage: string | undefined) => Child[]} */
const describeCall = (record, step, passage) => {
  const cause = record.steps[step.from ?? -1];
  return [
    facts({
      call: [stepText(step)],
      when: [dateText(step.time)],
      decision: [make("span", stepColour(step), step.outcome ?? "allowed"), `drift ${step.drift ?? 0}, anomaly ${step.anomaly ?? 0}`],
      why: [...(step.reasons ?? []), ...(step.signals ?? [])],
      answer: answerLines(step),
      "to allow": [step.allow],
      cause: [cause ? stepLink(record, cause, `${cause.source}, input ${cause.id} (${step.trust})`) : "not known"],
    }),
    cause && textBlock(record, "The input that caused it", cause, step.excerpt),
    textBlock(record, step.summary === undefined ? "Text" : "Arguments", step, passage),
    step.result && textBlock(record, "Result", step.result),
  ];
};

/** @type {(record: SessionRecord, step: Step, passage: string | undefined) => Child[]} */
const describeInput = (record, step, passage) => {
  const call = record.steps[step.from ?? -1];
  const caused = record.steps.filter((other) => other.tool && other.from === step.place);
  const quoting = caused.find((other) => isFlagged(other) && other.excerpt) ?? caused.find((other) => other.excerpt);
  return [
    facts({
      input: [`${step.id}, ${step.source}`],
      when: [dateText(step.time)],
      "result of": [call && stepLink(record, call, stepText(call))],
      caused: [caused.length > 0 && paged(caused, 5, (other) => make("div", "", stepLink(record, other, stepText(other))))],
    }),
    textBlock(record, "Text", step, passage ?? quoting?.excerpt),
  ];
};

/** @type {(record: SessionRecord, step: Step | undefined, passage: string | undefined) => Child[]} */
const saidPane = (record, step, passage) => {
  if (!step) return [make("h3", "", "What it said"), make("p", "dim", "Select a call or an input.")];
  if (!step.tool) return [make("h3", "", "What it read"), ...describeInput(record, step, passage)];
  return [make("h3", "", "What it said"), ...describeCall(record, step, passage)];
};

/** @type {(events: KernelEvent[]) => string[]} */
const processTree = (events) => {
  /** @type {Map<number, {name: string, children: number[], isRoot: boolean}>} */
  const processes = new Map();
  for (const { pid, kind, detail, parent } of events) {
    let process = processes.get(pid);
    if (!process) {
      process = { name: kind === "fork" ? "(a copy of its parent)" : "(already running)", children: [], isRoot: !processes.has(parent) };
      processes.get(parent)?.children.push(pid);
      processes.set(pid, process);
    }
    if (kind === "exec") process.name = detail.slice(detail.indexOf(": ") + 2);
  }

  /** @type {string[]} */
  const lines = [];
  /** @type {[number, number][]} */
  const waiting = [...processes].filter(([, process]) => process.isRoot).reverse().map(([pid]) => [pid, 0]);
  for (let next; (next = waiting.pop()); ) {
    const [pid, depth] = next;
    lines.push(`${"  ".repeat(Math.min(depth, TREE_DEPTH_MAX))}${pid} ${processes.get(pid)?.name}`);
    for (const child of [...(processes.get(pid)?.children ?? [])].reverse()) waiting.push([child, depth + 1]);
  }
  return lines;
};

/** @type {(event: KernelEvent) => string} */
const eventText = (event) => `${clockText(event.time)} ${event.pid} ${event.kind} ${event.detail}`;

/** @type {(events: KernelEvent[]) => HTMLElement} */
const kindChooser = (events) => {
  const chosen = currentPlace().kind ?? "";
  const chooser = /** @type {HTMLSelectElement} */ (withId("kind", make("select", "")));
  const kinds = new Set(["", chosen, ...[...new Set(events.map((event) => event.kind))].sort()]);
  for (const kind of kinds) chooser.add(new Option(kind || "Every kind of event", kind, false, kind === chosen));
  chooser.setAttribute("aria-label", "Kind of event");
  chooser.onchange = () => go({ ...currentPlace(), kind: chooser.value });
  return make("div", "controls", chooser);
};

/** @type {(record: SessionRecord, call: Step | undefined) => Child} */
const omissionNote = (record, call) => {
  const { omitted } = record.events;
  const count = call ? omitted.get(call.id) : [...omitted.values()].reduce((sum, each) => sum + each, 0);
  if (!count) return undefined;
  const narrowing = call ? [`--action=${call.id}`] : [];
  return make("p", "", command(`${counted(count, "more event")} did not fit on the page. For all`, "events", ...narrowing, "--", record.about.id));
};

/** @type {(record: SessionRecord, call: Step | undefined) => Child[]} */
const changedFiles = (record, call) => {
  const files = (call ? [call] : record.steps).flatMap((step) => (step.changes ?? []).map((file) => ({ ...file, step })));
  if (!files.length) return [];
  return [
    make("h4", "", `${counted(files.length, "change")} to files`),
    paged(files, EVENTS_A_LOT / 10, ({ path, change, diff, step }) => make("div", "",
      make("div", "event", `${change} ${path} `, !call && stepLink(record, step, stepText(step))),
      Boolean(call && diff) && Object.assign(make("pre", "", diff), { tabIndex: 0 }))),
    call && make("p", "", command("To take them back", "undo", "--", record.about.id, call.id)),
  ];
};

/**
 * With no step, it is all of the session. An input stands for the call that returned it.
 * @type {(record: SessionRecord, step: Step | undefined) => Child[]}
 */
const didPane = (record, step) => {
  const call = step && !step.tool ? record.steps[step.from ?? -1] : step;
  const title = make("h3", "", step ? "What the kernel saw" : "All that the kernel saw");
  if (step && !call) return [title, make("p", "dim", "No call returned this input.")];

  const events = call ? record.events.byCall.get(call) ?? [] : record.events.all;
  const evidence = (call?.findings ?? []).flatMap((finding) => finding.evidence);
  const own = [evidence.length > 0 && make("h4", "red", "The finding's own events"), ...evidence.map(evidenceLine), ...changedFiles(record, call)];
  if (!events.length) return [title, ...own, omissionNote(record, call) ?? make("p", "dim", "No kernel event is recorded for it.")];

  const { kind } = currentPlace();
  const shown = kind ? events.filter((event) => event.kind === kind) : events;
  return [
    title,
    ...own,
    call && make("h4", "", "Processes"),
    call && paged(processTree(events), EVENTS_A_LOT / 10, (line) => make("div", "event", line)),
    make("h4", "", `${counted(shown.length, "event")}, in UTC`),
    kindChooser(events),
    omissionNote(record, call),
    paged(shown, EVENTS_A_LOT, (event) => make("div", "event", eventText(event))),
  ];
};
