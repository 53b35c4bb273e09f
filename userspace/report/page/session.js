// @ts-check
// One session alone: its findings, its timeline, and the panes for the selected step.

const ROWS_AROUND = 100;

/**
 * The step that the address names; else the call of its finding, or of the gravest; else the first that is flagged.
 * @type {(record: SessionRecord) => Step | undefined}
 */
const selectedStep = (record) => {
  const place = currentPlace();
  if (place.step !== undefined) return record.steps[place.step];
  const finding = record.findings.find(({ id }) => id === place.finding) ?? record.findings.find(counts);
  return (finding && record.callOf(finding)) ?? record.steps.find(isFlagged);
};

/** @type {(record: SessionRecord) => Step[]} */
const listedSteps = (record) => {
  const { only } = currentPlace();
  if (only === "flagged") return record.steps.filter(isFlagged);
  // A result is shown with its call.
  return only === "all" ? record.steps : record.steps.filter((step) => step.tool || step.from === undefined);
};

/**
 * Goes to a step, and keeps the filters.
 * @type {(record: SessionRecord, step: number) => Place}
 */
const placeWithFilters = (record, step) => ({ ...record.place, step, only: currentPlace().only, kind: currentPlace().kind });

const listChooser = () => {
  const chooser = /** @type {HTMLSelectElement} */ (withId("only", make("select", "")));
  const chosen = currentPlace().only ?? "";
  for (const [value, text] of [["", "Prompts and calls"], ["all", "With results"], ["flagged", "Flagged only"]]) {
    chooser.add(new Option(text, value, false, value === chosen));
  }
  chooser.setAttribute("aria-label", "Steps to list");
  chooser.onchange = () => go({ ...currentPlace(), only: chooser.value });
  return chooser;
};

/** @type {(record: SessionRecord, selected: Step | undefined) => Child[]} */
const stepsPane = (record, selected) => {
  const listed = listedSteps(record);
  const at = Math.max(0, listed.findIndex((step) => step.place >= (selected?.place ?? 0)));
  const [first, end] = [Math.max(0, at - ROWS_AROUND), at + ROWS_AROUND];
  /** @type {(step: Step) => HTMLElement} */
  const row = (step) => {
    const colour = stepColour(step) === "blue" ? "" : stepColour(step);
    const element = link(placeWithFilters(record, step.place), "row", make("span", colour, step.outcome && `[${step.outcome}] `, stepText(step)));
    if (step === selected) element.setAttribute("aria-current", "true");
    return withId(`step-${step.place}`, element);
  };
  return [
    make("div", "controls", listChooser(), link(placeWithFilters(record, -1), "", "All events")),
    first > 0 && link(placeWithFilters(record, listed[first - 1].place), "row blue", `${first} earlier`),
    ...listed.slice(first, end).map(row),
    end < listed.length && link(placeWithFilters(record, listed[end].place), "row blue", `${listed.length - end} later`),
  ];
};

/**
 * Scrolls a box, and not the page, so that an element in it can be seen.
 * @type {(box: HTMLElement | null, inner: HTMLElement | null) => void}
 */
const reveal = (box, inner) => {
  if (box && inner) box.scrollTop = inner.offsetTop - box.clientHeight / 3;
};

/** @type {(record: SessionRecord) => void} */
const drawTimeline = (record) => {
  if (record.steps.length) fill("timeline", [new Timeline(record, selectedStep(record), Math.max(part("timeline").clientWidth, 200)).draw()]);
};

/**
 * `passage` is what a search has found in the step.
 * @type {(record: SessionRecord, passage: string | undefined) => void}
 */
const showSelection = (record, passage) => {
  if (index.hosts) return;
  const step = selectedStep(record);
  drawTimeline(record);
  fill("steps", stepsPane(record, step));
  fill("said", saidPane(record, step, passage));
  fill("did", didPane(record, step));
  reveal(part("steps"), part("steps").querySelector("[aria-current]"));
  for (const text of part("said").querySelectorAll("pre")) reveal(text, text.querySelector("mark"));
};

/** @type {(record: SessionRecord) => HTMLElement} */
const aboutSession = ({ about, sleepers }) => {
  /** @type {(finding: Finding) => HTMLElement} */
  const sleeperLink = (finding) => {
    const later = recordOf(finding.session, finding.host);
    return link({ ...later?.place, finding: finding.id }, "", `an instruction that session ${later?.about.name ?? finding.session} followed`);
  };
  return withId("about", facts({
    session: [`${about.id}, ${about.agent}${about.host ? ` on ${about.host}` : ""}`],
    started: [`${dateText(about.started)}${(about.runs ?? 1) > 1 ? `, and resumed ${counted((about.runs ?? 1) - 1, "time")}` : ""}`],
    folder: [about.folder],
    task: [about.task],
    planted: sleepers.map(sleeperLink),
  }));
};

/** @type {(record: SessionRecord) => Child[]} */
const explorer = (record) => {
  if (index.hosts) return [make("p", "", command(`Its calls and events are on ${record.about.host}`, "report", "--html", "page.html", "--", record.about.id))];
  /** @type {(keys: string, meaning: string) => Child[]} */
  const hint = (keys, meaning) => [...[...keys].flatMap((key) => [make("kbd", "", key), " "]), `${meaning}. `];
  return [
    withId("explorer", make("h2", "", "Timeline")),
    make("p", "dim keys", ...hint("jk", "next and previous step"), ...hint("np", "next and previous flagged call"), ...hint("/", "search")),
    make("div", "card", withId("timeline", make("div", "")), record.steps.length ? legend() : "No harness told of any input or call."),
    withId("panes", make("div", "", withId("steps", make("nav", "card")), withId("said", make("section", "card")), withId("did", make("section", "card")))),
  ];
};

/** @type {(record: SessionRecord) => Child[]} */
const sessionView = (record) => [aboutSession(record), gapsSection(record.about), findingsSection(record.findings), flaggedSection(record), ...explorer(record)];

/** @type {(record: SessionRecord, forward: boolean, onlyFlagged: boolean) => void} */
const moveSelection = (record, forward, onlyFlagged) => {
  const from = selectedStep(record)?.place ?? -1;
  const steps = onlyFlagged ? record.steps.filter(isFlagged) : listedSteps(record);
  const next = forward ? steps.find((step) => step.place > from) : steps.filter((step) => step.place < from).pop();
  if (next) go(placeWithFilters(record, next.place));
};
