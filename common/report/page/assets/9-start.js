// The frame of the page, and its start. An address that ends in #v12 picks that version.

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const use = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  };
  system.addEventListener("change", () => use(system.matches));
  byId("theme").addEventListener("click", () => use(root.dataset.theme !== "dark"));
  use(system.matches);
}

function showFrame() {
  const name = plain(DATA.directory.split("/").at(-1) || "/");
  const count = counted(DATA.versions.length, "version");
  document.title = `${name} – ckptsafe report`;
  byId("title").textContent = name;
  byId("subtitle").textContent =
    `${plain(DATA.directory)} · ${count} · as of ${timeText(DATA.time)}`;
}

function showFooter() {
  const origin = state.run?.experiment.origin ?? {};
  const parts = [
    origin.command && ["Trained by ", html("code", {}, plain(origin.command))],
    origin.command && origin.host && ` on ${plain(origin.host)}`,
    origin.command && origin.git_commit && `, at commit ${plain(origin.git_commit).slice(0, 12)}`,
    origin.command && ". ",
  ];
  fill(byId("footer"), parts, `Made by ckptsafe ${DATA.ckptsafe}.`);
}

// What shows the trouble, if there was any, and otherwise what `best` goes by.
function firstSeries({ series, saves }) {
  const spike = saves.findLast((save) => save.spike)?.spike;
  if (!spike) return series[0];
  return series.find(({ name, isMetric }) => isMetric && name === spike.metric) ?? series.at(-1);
}

function openExperiment(experiment, wanted) {
  const run = runOf(experiment);
  const [series, axis] = [firstSeries(run), run.axes[0]];
  const advised = run.live?.health === "good" ? run.best : run.lastGood;
  const picked = wanted ?? advised ?? run.live ?? run.versions.at(-1);
  const log = wantsLog(pointsOf(run, series, placesOf(run, axis)));
  byId("experiment").selectedIndex = DATA.experiments.indexOf(experiment);
  change({ run, series, axis, log, picked, zoom: null });
}

function openAddress() {
  const wanted = VERSIONS.get(Number(/^#v(\d+)$/.exec(location.hash)?.[1]));
  const own = DATA.experiments.find(({ line }) => line === wanted?.line);
  openExperiment(own ?? DATA.experiments[0], wanted);
}

function setUpExperiments() {
  const { experiments } = DATA;
  const names = experiments.map(({ line, live, health }) =>
    live ? `${line}: ${VERSIONS.get(live).path ?? ""} (${HEALTHS[health].word})` : `${line}`,
  );
  showOptions(byId("experiment"), names, 0);
  byId("experiments").hidden = experiments.length < 2;
  byId("experiment").addEventListener("change", ({ target }) =>
    openExperiment(experiments[target.selectedIndex]),
  );
}

function markPicked() {
  for (const button of document.querySelectorAll("[data-version]"))
    button.ariaCurrent = Number(button.dataset.version) === state.picked.version;
}

setUpTheme();
showFrame();
if (DATA.experiments.length) {
  byId("run").hidden = false;
  setUpExperiments();
  setUpVerdict();
  setUpChart();
  setUpLists();
  whenChanged(["run"], showLayers);
  whenChanged(["run"], showFooter);
  whenChanged(["picked"], markPicked);
  addEventListener("hashchange", openAddress);
  openAddress();
} else {
  showVerdict();
  showFooter();
}
