// @ts-check
// Search, over all sessions of the page.

const HITS_A_LOT = 25;
const CONTEXT_CHARACTERS = 60;

/**
 * The first match in the text, marked, with some of what stands around it.
 * @type {(text: string, wanted: RegExp) => HTMLElement}
 */
const snippet = (text, wanted) => {
  const found = wanted.exec(text);
  if (!found) return make("div", "");
  const [start, end] = [found.index, found.index + found[0].length];
  /** @type {(from: number, to: number) => string} */
  const piece = (from, to) => text.slice(Math.max(from, 0), to).replace(/\s+/g, " ");
  return make("div", "dim", piece(start - CONTEXT_CHARACTERS, start), make("mark", "", found[0]), piece(end, end + CONTEXT_CHARACTERS));
};

/** @type {(finding: Finding) => string} */
const wordsOfFinding = (finding) =>
  [finding.id, finding.title, finding.title.replace(/_/g, " "), finding.summary, finding.cause?.origin, finding.cause?.excerpt,
    ...[...finding.evidence, ...finding.triage].map((line) => line.text)].join("\n");

/** @type {(step: Step) => string} */
const wordsOfStep = (step) => [readableText(step), step.id, step.tool, step.summary, step.excerpt, ...(step.reasons ?? [])].join("\n");

/** @type {(session: Session) => string} */
const wordsOfSession = ({ id, agent, host, folder, task }) => [id, agent, host, folder, task].join("\n");

/**
 * One for each call that has any.
 * @type {(record: SessionRecord, wanted: RegExp) => KernelEvent[]}
 */
const findEvents = (record, wanted) =>
  [...record.events.byCall.values()].flatMap((events) => events.find((event) => wanted.test(event.detail)) ?? []);

/**
 * @template T
 * @param {string} title @param {T[]} hits @param {(hit: T) => HTMLElement} render
 */
const hitList = (title, hits, render) =>
  hits.length > 0 && make("section", "", make("h2", "", `${title} (${hits.length})`), paged(hits, HITS_A_LOT, render));

/** @type {(query: string) => Child[]} */
const searchView = (query) => {
  const wanted = new RegExp(query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "i");
  const steps = records.flatMap((record) => record.steps.filter((step) => wanted.test(wordsOfStep(step))).map((step) => ({ record, step })));
  const events = records.flatMap((record) => findEvents(record, wanted).map((event) => ({ record, event })));

  /** @type {(record: SessionRecord) => Child} */
  const where = (record) => records.length > 1 && make("span", "dim", `${record.about.name} · `);
  /** @type {(hit: {record: SessionRecord, step: Step}) => HTMLElement} */
  const stepHit = ({ record, step }) =>
    link({ ...record.placeOf(step), q: query }, "row", where(record), step.tool ? stepText(step) : step.source, snippet(wordsOfStep(step), wanted));
  /** @type {(finding: Finding) => HTMLElement} */
  const findingHit = (finding) =>
    link({ ...recordOf(finding.session, finding.host)?.place, finding: finding.id }, "row",
      make("span", findingColour(finding), `${finding.confidence}: ${finding.title.replace(/_/g, " ")}`), snippet(wordsOfFinding(finding), wanted));

  const lists = [
    hitList("Sessions", records.filter(({ about }) => wanted.test(wordsOfSession(about))), sessionRow),
    hitList("Findings", index.findings.filter((finding) => wanted.test(wordsOfFinding(finding))), findingHit),
    hitList("Calls", steps.filter(({ step }) => step.tool), stepHit),
    hitList("Inputs", steps.filter(({ step }) => !step.tool), stepHit),
    hitList("Kernel events", events, ({ record, event }) =>
      link({ ...record.place, step: event.call?.place ?? -1, kind: event.kind }, "row", where(record),
        event.call ? stepText(event.call) : "outside any call", snippet(eventText(event), wanted))),
  ];
  const isPartial = records.some(({ steps, events }) => steps.some((step) => step.bytes) || [...events.omitted.values()].some(Boolean));
  return [
    withId("hits", make("div", "", ...lists, !lists.some(Boolean) && make("h2", "", "Nothing on this page has that."))),
    isPartial && make("p", "", command("Some texts and events did not fit on the page. To search all paths, hosts and commands", "search")),
  ];
};
