// @ts-check
// Many sessions, or a fleet: a list with verdicts, and then all their findings.

const SESSIONS_A_LOT = 25;

/** @type {(record: SessionRecord) => HTMLElement} */
const sessionRow = ({ about, place, sleepers }) =>
  link(place, "row session",
    make("span", "", make("span", "blue", about.name), make("div", "dim", dateText(about.started))),
    make("span", verdictColour(about), about.headline ?? about.verdict, sleepers.length > 0 && make("div", "red", "planted what a later session followed")),
    make("span", "", about.task, make("div", "dim", [about.host, about.agent, about.folder].filter(Boolean).join(" · "))));

/**
 * Those that most need a look come first, and among equals the newest. Open findings come before gaps, and closed ones after.
 * @type {(all: SessionRecord[]) => SessionRecord[]}
 */
const gravestFirst = (all) => {
  /** @type {(record: SessionRecord) => number} */
  const rank = ({ about, findings }) => {
    const colours = findings.map(findingColour);
    if (colours.includes("red")) return -2;
    return colours.includes("amber") ? -1 : ["amber", "red", "", "green"].indexOf(verdictColour(about));
  };
  return [...all].sort((one, other) => rank(one) - rank(other) || other.number - one.number);
};

/** @type {(host: Host) => HTMLElement} */
const hostRow = ({ host, summary, gaps }) => make("div", gaps.length > 0 ? "amber" : "", `${host}: ${summary}`);

/** @type {(hosts: Host[]) => Host[]} */
const gapsFirst = (hosts) => [...hosts].sort((one, other) => other.gaps.length - one.gaps.length);

/** @type {() => Child[]} */
const overview = () => [
  index.hosts && make("h2", "", counted(index.hosts.length, "host")),
  index.hosts && paged(gapsFirst(index.hosts), SESSIONS_A_LOT, hostRow),
  make("h2", "", counted(records.length, "session")),
  withId("sessions", paged(gravestFirst(records), SESSIONS_A_LOT, sessionRow)),
  gapsSection(index),
  index.findings.length > 0 && make("h2", "", "Findings"),
  findingsSection(index.findings),
];
