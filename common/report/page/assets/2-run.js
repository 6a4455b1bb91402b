// One experiment, as the page needs it: its versions, its series and its events.

const DATA = JSON.parse(byId("data").textContent);
const VERSIONS = new Map(DATA.versions.map((version) => [version.version, version]));
const TAGS = new Map();
for (const tag of DATA.tags) TAGS.set(tag.version, [...(TAGS.get(tag.version) ?? []), tag.name]);

const HEALTHS = {
  good: { word: "good", tone: "good" },
  unchecked: { word: "not checked", tone: "plain" },
  spike: { word: "spike", tone: "warn" },
  diverged: { word: "diverged", tone: "bad" },
  "non-finite": { word: "NaN/Inf", tone: "bad" },
  incomplete: { word: "incomplete", tone: "warn" },
  damaged: { word: "damaged", tone: "bad" },
};

const parentOf = (version) => VERSIONS.get(version.parent);
const isSave = (version) => version.kind === "save" || version.kind === "adopt";
const wentWrong = (version) => ["spike", "diverged", "non-finite"].includes(version?.health);

// The save whose files a rollback or recovery brought back. Any other version is itself.
function saveBehind(version) {
  let save = version;
  while (save?.source && !save.partial) save = VERSIONS.get(save.source);
  return save;
}

// The version with which the trouble that this one is in began.
function troubleStart(version, isTroubled = wentWrong) {
  let first = version;
  while (parentOf(first) && isTroubled(parentOf(first))) first = parentOf(first);
  return first;
}

// A series gives each version a number, NaN if that is not finite, or undefined if it has none.
// What `best` goes by comes first, and then what tells of quality.
function seriesOf(saves, bestBy) {
  const names = new Set();
  for (const save of saves) for (const name of Object.keys(save.metrics)) names.add(name);
  const rank = (name) => (name === bestBy ? 0 : /loss|acc|score|reward/i.test(name) ? 1 : 2);
  const list = [...names]
    .sort((a, b) => rank(a) - rank(b))
    .map((name) => ({
      name,
      isMetric: true,
      of: ({ metrics }) => (Object.hasOwn(metrics, name) ? (metrics[name] ?? NaN) : undefined),
    }));
  if (saves.some((save) => save.weight_size !== null))
    list.push({
      name: "RMS of weights",
      of: (save) => (save.health === "non-finite" ? NaN : (save.weight_size ?? undefined)),
    });
  if (!list.length) list.push({ name: "bytes saved", of: (save) => save.size });
  return list;
}

// What most saves have, and not all the same.
function axesOf(saves) {
  const tells = (key) => {
    const values = saves.map((save) => save[key]).filter((value) => value !== null);
    const varies = values.length === 1 || values.some((value) => value !== values[0]);
    return values.length > saves.length / 2 && varies;
  };
  return [...["step", "epoch"].filter(tells), "version"];
}

const spikeText = ({ spike }) => `The ${plain(spike.text).replace(/^the /, "")}.`;

function returnEvent(version) {
  const [at, to] = [parentOf(version), saveBehind(VERSIONS.get(version.source))];
  const what = version.partial ? "Some files went" : "Went";
  const from = at ? ` from ${versionText(at)}` : "";
  const text = to ? `${what} back${from} to ${versionText(to)}.` : "Took a broken checkpoint away.";
  return { kind: version.kind, version, at: at ?? version, to, text };
}

function eventsOfSave(save) {
  const events = [];
  const add = (kind, text) => events.push({ kind, version: save, at: save, text });
  const parent = parentOf(save);
  if (save.restarted && parent && !save.completed_by)
    add("restart", `A new launch saved this, after ${versionText(parent)}.`);
  if (save.spike?.first === save.version) {
    const text = spikeText(save);
    add("spike", save.spike.recovered ? `${text} The run came back from it.` : text);
  }
  if (save.health === "non-finite" && parent?.health !== "non-finite")
    add("NaN", `${versionText(save)} is the first with NaNs or Infs.`);
  if (save.health === "incomplete" && !save.completed_by)
    add(
      "crash",
      `The checkpoint was left ${save.lacks ? `without ${plain(save.lacks)}` : "broken"}.`,
    );
  return events;
}

// In the order in which they happened. `at` is the version where the chart marks one.
function eventsOf(versions, belongs) {
  const events = versions.flatMap((version) => {
    if (isSave(version)) return eventsOfSave(version);
    return version.kind === "delete" ? [] : [returnEvent(version)];
  });
  for (const failure of DATA.failed_saves.filter(belongs)) {
    const version = VERSIONS.get(failure.after);
    if (version?.health === "incomplete") continue; // that tells of the same crash
    const text = `A save of ${plain(failure.path)} was cut short, and replaced nothing.`;
    events.push({ kind: "crash", version, at: saveBehind(version), text });
  }
  return events.sort((a, b) => (a.version?.version ?? 0) - (b.version?.version ?? 0));
}

function runOf(experiment) {
  const belongs = ({ line }) => DATA.experiments.length === 1 || !line || line === experiment.line;
  const versions = DATA.versions.filter(belongs);
  const saves = versions.filter(isSave);
  const live = VERSIONS.get(experiment.live);
  const descent = new Set();
  for (let version = live; version; version = parentOf(version)) descent.add(version);
  for (const save of saves) if (descent.has(VERSIONS.get(save.completed_by))) descent.add(save);
  return {
    experiment,
    versions,
    saves,
    descent,
    live,
    best: VERSIONS.get(experiment.best),
    lastGood: VERSIONS.get(experiment.last_good),
    series: seriesOf(saves, experiment.metric.name),
    axes: axesOf(saves),
    events: eventsOf(versions, belongs),
  };
}

// What the user has chosen. Parts of the page that show a choice listen for its name.
const state = { run: null, picked: null, series: null, axis: null, log: false, zoom: null };
const listeners = [];

function whenChanged(names, listener) {
  listeners.push({ names, listener });
}

function change(choices) {
  Object.assign(state, choices);
  for (const { names, listener } of listeners)
    if (names.some((name) => name in choices)) listener();
}

// A button that picks a version, and is marked while that is the picked one.
function pickButton(version, attributes = { class: "pick" }, ...children) {
  const own = {
    type: "button",
    "data-version": version.version,
    "aria-current": version === state.picked,
    onclick: () => {
      change({ picked: version });
      byId("spoken").textContent = `Picked ${versionText(version)}`;
      byId("picked").scrollIntoView({ block: "nearest" });
    },
  };
  return html(
    "button",
    { ...own, ...attributes },
    children.length ? children : `v${version.version}`,
  );
}

function badgesOf(version) {
  const { run } = state;
  const isLeft = isSave(version) && !run.descent.has(version);
  return [
    version === run.live && badge("live", "line"),
    version === run.best && badge("best", "best"),
    version === run.lastGood && badge("last good", "good"),
    (TAGS.get(version.version) ?? []).map((name) => badge(`tag ${plain(name)}`, "plain")),
    isLeft && badge("left behind", "plain"),
    version.pruned && badge("pruned", "plain"),
    version.optimizer_dropped && badge("no optimizer", "plain"),
  ];
}

const healthBadge = ({ health }) => badge(HEALTHS[health].word, HEALTHS[health].tone);

function valueText(series, version) {
  const value = series.of(version);
  return value === undefined ? "" : `${plain(series.name)} ${figureText(value)}`;
}

// What the version did to the files.
function deedText(version) {
  if (version.kind === "rollback" || version.kind === "recovery")
    return version.source ? `${version.kind} to v${version.source}` : version.kind;
  const verb = { adopt: "found ", delete: "deleted " }[version.kind] ?? "";
  const more = version.files > 1 ? ` and ${countText(version.files - 1)} more` : "";
  const part = version.completed_by ? `, completed by v${version.completed_by}` : "";
  return `${verb}${plain(version.path ?? "no file")}${more}${part}`;
}
