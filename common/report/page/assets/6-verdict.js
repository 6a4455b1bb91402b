// The verdict at the top, the three versions below it, and the panel of the picked one.

const command = (words) => commandBox(`${DATA.command} ${words}`);

function troubleText(version) {
  const parts = [];
  if (version.spike && !version.spike.recovered) parts.push(spikeText(version));
  if (version.health === "non-finite") {
    const first = troubleStart(version, ({ health }) => health === "non-finite");
    parts.push(`NaNs or Infs came with ${versionText(first)}.`);
  }
  return parts.join(" ");
}

function wayBack({ lastGood }) {
  if (!lastGood) return { advice: "No good version is kept from before that." };
  const advice = `Stop the training, and go back to the last good version, ${versionText(lastGood)}:`;
  if (!lastGood.optimizer_dropped) return { advice, words: `rollback v${lastGood.version}` };
  return {
    advice: `The last good version, ${versionText(lastGood)}, has only its weights left:`,
    words: exportWords(lastGood),
  };
}

const exportWords = ({ version }) => `export v${version} -o v${version}.safetensors`;

function healthyVerdict({ live, events }) {
  const rescue = events.findLast(({ kind, at }) => kind === "rollback" && wentWrong(at));
  const now = `The live checkpoint, ${versionText(live)}, is complete and shows no divergence.`;
  if (!rescue?.to) return { tone: "good", headline: "The run is healthy", text: now };
  return {
    tone: "good",
    headline: "The run is healthy again, after a rollback",
    text: `It diverged at ${versionText(troubleStart(rescue.at))}, and was rolled back to ${versionText(rescue.to)}. ${now}`,
  };
}

function brokenVerdict(run) {
  const { live } = run;
  const lacks = live.lacks ? `: it lacks ${plain(live.lacks)}` : "";
  const text = `${versionText(live)} was not saved whole${lacks}.`;
  const recover = { advice: "The next protected start puts that right, and so does this:" };
  const way = DATA.recovery_due ? { ...recover, words: "recover" } : wayBack(run);
  return { tone: "warn", headline: "The live checkpoint is incomplete", text, ...way };
}

function verdictOf(run) {
  const live = run?.live;
  if (!live) {
    const headline = run ? "No checkpoint is live" : "Nothing has been saved yet";
    return { tone: "plain", headline, text: "History grows with each protected save." };
  }
  if (live.health === "good") return healthyVerdict(run);
  if (live.health === "incomplete") return brokenVerdict(run);
  if (live.health === "damaged") {
    const text = `The record of ${versionText(live)} cannot be read.`;
    return { tone: "bad", headline: "The history is damaged", text, words: "verify --repair" };
  }
  if (live.health === "unchecked") {
    const text = `${versionText(live)} has not been searched for NaNs yet. This does that:`;
    return { tone: "plain", headline: "The live checkpoint is not checked", text, words: "pack" };
  }
  const start = troubleStart(live);
  const where = placeText(start) || `v${start.version}`;
  const headline =
    live.health === "spike"
      ? `A spike began at ${where}, and the run has not come back yet`
      : `The run diverged at ${where}`;
  return { tone: HEALTHS[live.health].tone, headline, text: troubleText(live), ...wayBack(run) };
}

function showVerdict() {
  const { tone, headline, text, advice, words } = verdictOf(state.run);
  const differ = "The live files have been changed or removed since that version.";
  const due = DATA.recovery_due && words !== "recover";
  byId("verdict").className = tone;
  fill(
    byId("verdict"),
    html("h2", { id: "headline" }, headline),
    html("p", {}, text, advice && ` ${advice}`),
    words && command(words),
    due && [html("p", {}, "Recovery is due in this directory:"), command("recover")],
    state.run?.experiment.live_files_differ && html("p", { class: "quiet" }, differ),
  );
}

function landmark(role, tone, version, note) {
  const parts = [
    html("span", { class: "role" }, role),
    html("strong", {}, version ? versionText(version) : "None"),
    html("span", { class: "quiet" }, note),
  ];
  const look = { class: `tile ${tone}` };
  return version ? pickButton(version, look, parts) : html("div", look, parts);
}

function showLandmarks() {
  const { live, best, lastGood, experiment, series } = state.run;
  const { direction, reason, problem } = experiment.metric;
  const measure = series[0];
  const noteOn = (version) =>
    (measure.isMetric && valueText(measure, version)) || deedText(version);
  const way = `${direction === "min" ? "lowest" : "highest"}, by ${reason}`;
  const noBest = problem
    ? sentence(problem.replace("\n", "; "))
    : "None that is kept has the metric.";
  fill(
    byId("landmarks"),
    landmark("Live", "line", live, live ? noteOn(live) : ""),
    landmark("Best", "best", best, best ? `${noteOn(best)} · ${way}` : noBest),
    landmark(
      "Last good",
      "good",
      lastGood,
      lastGood ? noteOn(lastGood) : "None is known to be good.",
    ),
  );
}

function nearestKept(version) {
  const kept = state.run.saves.filter(({ pruned }) => !pruned);
  return kept.findLast((save) => save.version < version.version) ?? kept[0];
}

function waysTo(version) {
  const name = `v${version.version}`;
  const note = (...parts) => html("p", { class: "quiet" }, parts);
  const heading = (text) => html("h3", {}, text);
  if (version.pruned) {
    const kept = nearestKept(version);
    return note(
      "Its files have been pruned.",
      kept && [" Nearby, ", pickButton(kept), " is kept."],
    );
  }
  if (version.health === "damaged")
    return [heading("Repair its record"), command("verify --repair")];
  if (version.optimizer_dropped)
    return [
      heading("Take its weights"),
      command(exportWords(version)),
      note("Its optimizer state was dropped, so training cannot go back to it."),
    ];
  return [
    heading("Go back to it"),
    command(`rollback ${name}`),
    heading("Copy it out"),
    command(`restore ${name} --to ${name}`),
  ];
}

const PICKED_METRICS_MAX = 5;

function showPicked() {
  const { picked, run, series } = state;
  const own = run.series.filter((each) => each.isMetric && each.of(picked) !== undefined);
  const shown = own.filter((each, i) => i < PICKED_METRICS_MAX || each === series);
  const count = (key) => picked[key] !== null && countText(picked[key]);
  const hadFocus = byId("picked").contains(document.activeElement);
  fill(
    byId("picked"),
    html("h2", { id: "picked-title", tabindex: -1 }, `Version ${picked.version}`),
    html("p", {}, healthBadge(picked), badgesOf(picked)),
    wentWrong(picked) && html("p", { class: "quiet" }, troubleText(picked)),
    facts([
      ["epoch", count("epoch")],
      ["step", count("step")],
      ...shown.map((each) => [plain(each.name), figureText(each.of(picked), 6)]),
      ["saved", timeText(picked.time)],
      ["files", `${deedText(picked)}, ${sizeText(picked.size)}`],
      ["lacks", picked.lacks && plain(picked.lacks)],
    ]),
    waysTo(picked),
  );
  if (hadFocus) byId("picked-title").focus();
}

function setUpVerdict() {
  whenChanged(["run"], showVerdict);
  whenChanged(["run"], showLandmarks);
  whenChanged(["picked", "series"], showPicked);
}
