// What happened, the space that it takes, and the table of versions.

const EVENTS_MAX = 200;
const PAGE_ROWS = 15;

function eventItem({ kind, version, text }) {
  const tone = { NaN: "bad", rollback: "line", restart: "plain" }[kind] ?? "warn";
  const name = version ? pickButton(version) : html("span", {});
  return html("li", {}, name, badge(MARKS[kind].legend, tone), html("span", {}, text));
}

// Where each checkpoint is a launch of its own, that is no news.
function showEvents() {
  const all = state.run.events;
  const news = all.filter(({ kind }) => kind !== "restart");
  const events = all.length - news.length > RESTARTS_MAX ? news : all;
  const left = events.length - EVENTS_MAX;
  const note = (text) => html("p", { class: "quiet" }, text);
  fill(
    byId("events"),
    html("ol", {}, events.slice(-EVENTS_MAX).reverse().map(eventItem)),
    !events.length && note("No crash, spike, recovery or rollback."),
    left > 0 && note(`Not listed: ${counted(left, "earlier event")}.`),
  );
}

function showSpace() {
  const { space } = DATA;
  if (!space) {
    fill(byId("space"), html("p", { class: "quiet" }, "The store could not be measured."));
    return;
  }
  const most = Math.max(space.raw_bytes, space.stored_bytes, space.live_bytes, 1);
  const bar = (name, bytes, tone) => [
    html("dt", {}, name),
    html("dd", {}, sizeText(bytes)),
    html("dd", {
      class: `bar ${tone}`,
      "--share": `${(100 * bytes) / most}%`,
      "aria-hidden": true,
    }),
  ];
  const pruned = DATA.versions.filter((version) => version.pruned).length;
  const size = (bytes) => bytes !== null && sizeText(bytes);
  const left = space.checkpoints_left;
  fill(
    byId("space"),
    html(
      "dl",
      {},
      bar("kept versions, as saved", space.raw_bytes, "left"),
      bar("history on disk", space.stored_bytes, "line"),
      bar("live files", space.live_bytes, "left"),
    ),
    facts([
      ["kept", counted(DATA.versions.length - pruned, "version")],
      ["pruned", pruned && counted(pruned, "version")],
      ["a checkpoint adds", size(space.growth_bytes)],
      ["free", size(space.free_bytes)],
      ["room for", left !== null && `${countText(left)} more`],
      ["which will last", space.seconds_left && `about ${durationText(space.seconds_left)}`],
    ]),
  );
}

// The versions that the table has, newest first, and the first that it shows.
const listing = { versions: [], first: 0 };

function matches(version, query) {
  const [, key, number] = /^(v|epoch=|step=|)([\d.]+)$/.exec(query) ?? [];
  if (number) {
    const keys = { v: ["version"], "epoch=": ["epoch"], "step=": ["step"] }[key];
    return (keys ?? ["version", "epoch", "step"]).some((name) => version[name] === Number(number));
  }
  const words = [
    deedText(version),
    HEALTHS[version.health].word,
    ...(TAGS.get(version.version) ?? []),
  ];
  return words.some((word) => word.toLowerCase().includes(query));
}

function showTable() {
  const { run, series } = state;
  const { versions, first } = listing;
  const shown = versions.slice(first, first + PAGE_ROWS);
  const count = (key) => (version) => version[key] !== null && countText(version[key]);
  const value = (version) => series.of(version) !== undefined && figureText(series.of(version));
  const numbers = [
    ...run.axes.filter((key) => key !== "version").map((key) => [key, count(key)]),
    ...(series.isMetric ? [[plain(series.name), value]] : []),
    ["size", ({ size }) => sizeText(size)],
  ];
  const heading = (text, look = {}) => html("th", { scope: "col", ...look }, text);
  const number = { class: "number" };
  const row = (version) => [
    html("th", { scope: "row" }, pickButton(version)),
    html("td", {}, timeText(version.time)),
    numbers.map(([, text]) => html("td", number, text(version))),
    html("td", {}, healthBadge(version)),
    html("td", {}, deedText(version), " ", badgesOf(version)),
  ];
  const headings = [
    ["version", "saved"].map((text) => heading(text)),
    numbers.map(([name]) => heading(name, number)),
    ["health", "what"].map((text) => heading(text)),
  ];
  const rows = shown.map((version) => html("tr", {}, row(version)));
  const parts = [html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)];
  fill(byId("versions"), html("table", { "aria-labelledby": "versions-title" }, parts));
  const range = `${countText(first + 1)}–${countText(first + shown.length)}`;
  byId("shown").textContent = shown.length ? `${range} of ${countText(versions.length)}` : "none";
  byId("newer").ariaDisabled = first === 0;
  byId("older").ariaDisabled = first + PAGE_ROWS >= versions.length;
}

function findVersions() {
  const query = byId("find").value.trim().toLowerCase();
  const all = state.run.versions;
  listing.versions = all.filter((version) => !query || matches(version, query)).reverse();
  listing.first = 0;
  showTable();
}

function turnTo(index) {
  const first = index - (index % PAGE_ROWS);
  if (index < 0 || index >= listing.versions.length || first === listing.first) return;
  listing.first = first;
  showTable();
}

function setUpLists() {
  byId("find").addEventListener("input", findVersions);
  byId("find").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") byId("versions").querySelector("button")?.click();
  });
  byId("newer").addEventListener("click", () => turnTo(listing.first - PAGE_ROWS));
  byId("older").addEventListener("click", () => turnTo(listing.first + PAGE_ROWS));
  whenChanged(["run"], showEvents);
  whenChanged(["run"], findVersions);
  whenChanged(["series"], showTable);
  whenChanged(["picked"], () => turnTo(listing.versions.indexOf(state.picked)));
  showSpace();
}
