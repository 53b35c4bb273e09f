// @ts-check
// Shows what the address names, so that Back, reload and a shared link all work.

const TYPING_PAUSE_MILLISECONDS = 150;
const searchBox = /** @type {HTMLInputElement} */ (part("search"));

/** All of the address that the view as a whole was built for. The rest changes only the selection. */
let shownView = "";

/** @type {(place: Place) => boolean} */
const isSearch = (place) => Boolean(place.q) && place.step === undefined;

/** @type {(place: Place) => SessionRecord | undefined} */
const recordAt = (place) => (records.length === 1 && !index.hosts ? records[0] : recordOf(place.session, place.host));

/** @type {(verdict: Verdict, leadsBack: boolean) => void} */
const showHeader = (verdict, leadsBack) => {
  const headline = verdict.headline ?? verdict.verdict;
  fill("up", [leadsBack && link({}, "", records.length > 1 || index.hosts ? "← All sessions" : "← The session")]);
  fill("verdict", [headline]);
  fill("extent", [verdict.extent]);
  part("verdict").className = verdictColour(verdict);
  document.title = `Sidelight: ${headline}`;
};

/** @type {(place: Place, record: SessionRecord | undefined) => void} */
const showView = (place, record) => {
  if (isSearch(place)) {
    showHeader(index, true);
    fill("view", searchView(place.q ?? ""));
  } else if (record) {
    showHeader(record.about, records.length > 1 || Boolean(index.hosts));
    fill("view", sessionView(record));
  } else {
    showHeader(index, false);
    fill("view", [place.session && make("p", "amber", `Session ${place.session} is not on this page.`), ...overview()]);
  }
  scrollTo(0, 0);
};

const show = () => {
  const place = currentPlace();
  const record = isSearch(place) ? undefined : recordAt(place);
  const focused = document.activeElement?.id ?? "";
  const view = JSON.stringify([isSearch(place) && place.q, record?.number ?? place.session, place.finding]);
  if (view !== shownView) showView(place, record);
  shownView = view;
  if (focused !== "search") searchBox.value = isSearch(place) ? place.q ?? "" : "";
  if (!record) return;

  showSelection(record, place.q);
  // The element that had the focus has been rebuilt, so give the focus to its replacement.
  const successor = focused.startsWith("step-") ? `step-${place.step}` : focused;
  document.getElementById(successor)?.focus({ preventScroll: true });
  if (place.step === undefined || index.hosts) return;
  if (part("said").getBoundingClientRect().top > innerHeight * 0.6) part(innerWidth > 900 ? "explorer" : "panes").scrollIntoView();
};

/** Each search is one entry in the history, however many keys it takes. */
const search = () => {
  const place = currentPlace();
  if (!isSearch(place) && !searchBox.value) return;
  const address = addressOf({ session: place.session, host: place.host, q: searchBox.value });
  if (isSearch(place)) location.replace(address);
  else location.assign(address);
};

/** @type {(press: KeyboardEvent) => void} */
const takeKey = (press) => {
  if (press.key === "Escape") {
    searchBox.value = "";
    searchBox.blur();
    search();
    return;
  }
  if (press.target === searchBox || press.target instanceof HTMLSelectElement || press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.key === "/") {
    press.preventDefault();
    searchBox.select();
    searchBox.focus();
    return;
  }
  const record = isSearch(currentPlace()) ? undefined : recordAt(currentPlace());
  if (record && "jknp".includes(press.key)) moveSelection(record, "jn".includes(press.key), "np".includes(press.key));
};

/** Paper has no buttons, so all findings, gaps and flagged calls are laid out. */
const unfoldForPrint = () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  for (let more; (more = document.querySelector("#findings .more, #gaps .more, #flagged .more, #sessions .more")); ) {
    /** @type {HTMLElement} */ (more).click();
  }
};

let typing = 0;
searchBox.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MILLISECONDS);
};
part("theme").onclick = () => document.documentElement.classList.toggle("dark");
document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.onkeydown = takeKey;
onbeforeprint = unfoldForPrint;
onhashchange = show;
onresize = () => {
  const record = recordAt(currentPlace());
  if (record && document.getElementById("timeline")) drawTimeline(record);
};
show();
