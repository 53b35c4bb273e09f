// @ts-check
// Findings, gaps and flagged calls, each as a card that stands alone, in print too.

const CARDS_A_LOT = 10;

/**
 * A link to a step if the page has it, and else plain text.
 * @type {(record: SessionRecord | undefined, step: Step | undefined, text: string) => Child}
 */
const stepLink = (record, step, text) => (record && step ? link(record.placeOf(step), "", text) : text);

/** @type {(finding: Finding) => Child} */
const plantedLine = (finding) => {
  const planted = finding.cause?.planted;
  if (!planted?.session) return undefined;
  const planter = recordOf(planted.session, finding.host);
  if (!planter) return command("by a session that is not on this page", "report", "--", planted.session);
  const call = planter.find("call", planted.action, finding.ts);
  return link(planter.placeOf(call), "", `by session ${planter.about.name}${call ? `, with ${stepText(call)}` : ""}`);
};

/** @type {(finding: Finding, record: SessionRecord | undefined) => Child[]} */
const causeLines = ({ cause, ts }, record) => {
  if (!cause) return [];
  return [stepLink(record, record?.find("input", cause.id, ts), `${cause.origin} (${cause.trust})`), cause.excerpt && `“${cause.excerpt}”`];
};

/**
 * A leak may take several calls, and each of them is listed.
 * @type {(finding: Finding, record: SessionRecord | undefined) => Child[]}
 */
const callLines = (finding, record) => {
  const calls = new Set(record ? [...record.callsInEvidence(finding), record.callOf(finding)] : []);
  const lines = [...calls].map((call) => call && stepLink(record, call, `${stepText(call)} (${call.outcome ?? "allowed"})`));
  if (lines.some(Boolean)) return lines;
  return [finding.said && [finding.said.tool, finding.said.summary].filter(Boolean).join(": ")];
};

/** @type {(line: Line) => HTMLElement} */
const evidenceLine = (line) => make("div", "event", `${clockText(line.ts)} ${line.text}`);

/** @type {(finding: Finding) => string} */
const findingColour = (finding) => {
  if (!counts(finding) || (finding.state ?? "open") !== "open") return "dim";
  return finding.confidence === "high" ? "red" : "amber";
};

/** @type {(finding: Finding, reason: string) => boolean} */
const isToldBy = ({ summary, cause }, reason) => summary.includes(reason) || Boolean(cause?.excerpt && reason.includes(cause.excerpt));

/** @type {(finding: Finding) => HTMLElement} */
const findingCard = (finding) => {
  const record = recordOf(finding.session, finding.host);
  const call = record?.callOf(finding);
  const isOpen = (finding.state ?? "open") === "open" && !finding.rule;
  const title = `${finding.confidence}: ${finding.title.replace(/_/g, " ")}`;
  const card = make("article", "finding",
    make("h3", findingColour(finding), link({ ...record?.place, finding: finding.id }, "", title)),
    facts({
      what: [finding.summary, finding.also?.length ? `also ${finding.also.join(", ").replace(/_/g, " ")}` : ""],
      when: [dateText(finding.ts)],
      where: [
        records.length > 1 && record && link(record.place, "", `session ${record.about.name}, ${record.about.agent}`),
        finding.host && `host ${finding.host}`,
        finding.container && `container ${finding.container}`,
        finding.pod && `pod ${finding.pod}`,
      ],
      suppressed: [finding.rule && `${counted(finding.count, "time")}, by [suppress ${finding.rule}]: ${finding.reason ?? ""}`],
      cause: causeLines(finding, record),
      planted: [plantedLine(finding)],
      said: callLines(finding, record),
      why: (call?.reasons ?? []).filter((reason) => !isToldBy(finding, reason)),
      "to allow": [call?.allow],
      did: finding.evidence.map(evidenceLine),
      triage: finding.triage.map((line) => `${dateText(line.ts)}: ${line.text}`),
      next: isOpen ? [finding.next, command("To close it", "triage", finding.id, "--as", "resolved")] : [],
    }));
  if (currentPlace().finding === finding.id) card.setAttribute("aria-current", "true");
  return card;
};

/**
 * The one that the address names comes first, so that it is never behind a button.
 * @type {(findings: Finding[]) => HTMLElement}
 */
const findingsSection = (findings) => {
  const named = currentPlace().finding;
  const first = findings.filter((finding) => finding.id === named);
  const rest = findings.filter((finding) => finding.id !== named);
  const suppressed = rest.filter((finding) => finding.rule);
  const slight = rest.filter((finding) => !counts(finding) && !finding.rule);
  return withId("findings", make("section", "",
    paged([...first, ...rest.filter(counts)], CARDS_A_LOT, findingCard),
    suppressed.length > 0 && make("h2", "", "Suppressed by the policy"),
    paged(suppressed, CARDS_A_LOT, findingCard),
    slight.length > 0 && make("details", "", make("summary", "", `${slight.length} of low confidence`), paged(slight, CARDS_A_LOT, findingCard))));
};

/** @type {(gap: Gap) => HTMLElement} */
const gapCard = (gap) => {
  const record = records.length > 1 ? recordOf(gap.session, undefined) : undefined;
  return make("article", "gap",
    make("h3", "amber", `gap: ${gap.name.replace(/_/g, " ")}`),
    facts({
      what: [gap.detail],
      when: [gap.ts ? dateText(gap.ts) : "after the last event that is recorded"],
      where: [record && link(record.place, "", `session ${record.about.name}`)],
      next: [gap.next],
    }));
};

/** @type {(verdict: Verdict) => HTMLElement} */
const gapsSection = ({ gaps, notes }) =>
  withId("gaps", make("section", "",
    paged(notes ?? [], CARDS_A_LOT, (note) => make("p", "dim", `Note: ${note.slice(note.indexOf(": ") + 2)}.`)),
    paged(gaps ?? [], CARDS_A_LOT, gapCard)));

/** @type {(step: Step) => string[]} */
const answerLines = (step) => [
  ...(step.answers ?? []).map(({ granted, by, why, ts }) => `${dateText(ts)}: ${granted ? "approved" : "turned away"}${by ? ` by ${by}` : `, as ${why}`}`),
  ...(step.approved_by ? [`approved earlier by ${step.approved_by}`] : []),
];

/**
 * A call that a finding is about is told of there.
 * @type {(record: SessionRecord) => HTMLElement}
 */
const flaggedSection = (record) => {
  const calls = record.steps.filter((step) => step.outcome && !step.findings.length);
  /** @type {(step: Step) => HTMLElement} */
  const card = (step) =>
    make("article", "flagged",
      make("h3", stepColour(step), `${step.outcome}${step.outcome?.startsWith("would") ? ", but the gate only observed" : ""}`),
      facts({ said: [stepLink(record, step, stepText(step))], why: step.reasons ?? [], answer: answerLines(step), "to allow": [step.allow] }));
  return withId("flagged", make("section", "", calls.length > 0 && make("h2", "", "Flagged calls"), paged(calls, CARDS_A_LOT, card)));
};
