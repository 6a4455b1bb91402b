// The chart's controls, its pointer and its keys.

const DRAG_FROM = 6;
const ZOOM_MAX = 1e6;

function describe(version) {
  const parts = [versionText(version), valueText(state.series, version)];
  return [...parts, HEALTHS[version.health].word].filter((part) => part);
}

function pointerSpot(event) {
  const box = byId("chart").getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// Nearness along the axis counts most, so that a click need not hit the curve.
function nearestTo([x, y]) {
  let [nearest, least] = [null, Infinity];
  for (const [version, target] of plot.targets) {
    const distance = Math.abs(target[0] - x) + Math.abs(target[1] - y) / 6;
    if (distance < least) [nearest, least] = [version, distance];
  }
  return nearest;
}

function showTooltip(version) {
  const tooltip = byId("tooltip");
  const target = plot.targets.get(version);
  tooltip.hidden = !target;
  fill(byId("pointer"), target && ring(target, 5));
  if (!target) return;
  tooltip.textContent = describe(version).join("\n");
  const [x, y] = target;
  tooltip.style.left = `${x > plot.width / 2 ? x - tooltip.offsetWidth - 14 : x + 14}px`;
  tooltip.style.top = `${Math.max(0, y - tooltip.offsetHeight - 8)}px`;
}

function placeAt(pixel) {
  const share = (pixel - MARGIN.left) / (plot.width - MARGIN.left - MARGIN.right);
  return plot.x.low + share * (plot.x.high - plot.x.low);
}

function zoomTo(middle, span) {
  const [low, high] = plot.whole;
  const width = Math.max(span, (high - low) / ZOOM_MAX);
  const start = Math.min(Math.max(middle - width / 2, low), high - width);
  change({ zoom: width < high - low ? [start, start + width] : null });
}

function zoomBy(factor) {
  const { low, high } = plot.x;
  zoomTo(plot.places.get(state.picked) ?? (low + high) / 2, (high - low) * factor);
}

function listenToPointer(chart) {
  let start = null;
  const isDrag = (x) => start !== null && Math.abs(x - start) >= DRAG_FROM;
  const leave = () => {
    start = null;
    showTooltip(null);
  };
  chart.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [start] = pointerSpot(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    const [x, y] = pointerSpot(event);
    showTooltip(isDrag(x) ? null : nearestTo([x, y]));
    if (!isDrag(x)) return;
    const band = { x: Math.min(x, start), width: Math.abs(x - start), height: plot.bottom };
    fill(byId("pointer"), svg("rect", { class: "band line", ...band }));
  });
  chart.addEventListener("pointerup", (event) => {
    const [x, y] = pointerSpot(event);
    const picked = nearestTo([x, y]);
    if (isDrag(x)) zoomTo(placeAt((x + start) / 2), Math.abs(placeAt(x) - placeAt(start)));
    else if (start !== null && picked) change({ picked });
    start = null;
  });
  chart.addEventListener("pointerleave", leave);
  chart.addEventListener("pointercancel", leave);
  chart.addEventListener("dblclick", () => change({ zoom: null }));
}

// The nearest of `versions` that is older or newer than the picked one.
function pickNext(versions, direction) {
  const beyond = (version) => Math.sign(version.version - state.picked.version) === direction;
  const picked = direction > 0 ? versions.find(beyond) : versions.findLast(beyond);
  if (picked) change({ picked });
}

function markedVersions() {
  const { events, best, lastGood, live } = state.run;
  const marked = events.filter(({ kind }) => kind !== "restart").map(({ version }) => version);
  const all = [...marked, best, lastGood, live].filter((version) => version);
  return all.sort((a, b) => a.version - b.version);
}

const KEYS = {
  ArrowLeft: () => pickNext(state.run.versions, -1),
  ArrowDown: () => pickNext(state.run.versions, -1),
  ArrowRight: () => pickNext(state.run.versions, 1),
  ArrowUp: () => pickNext(state.run.versions, 1),
  PageDown: () => pickNext(markedVersions(), -1),
  PageUp: () => pickNext(markedVersions(), 1),
  Home: () => change({ picked: state.run.versions[0] }),
  End: () => change({ picked: state.run.versions.at(-1) }),
  "+": () => zoomBy(0.5),
  "=": () => zoomBy(0.5),
  "-": () => zoomBy(2),
  0: () => change({ zoom: null }),
  Escape: () => change({ zoom: null }),
};

function onKey(event) {
  if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
}

function followPick() {
  const { picked, run, zoom } = state;
  const place = plot.places.get(picked);
  if (zoom && place !== undefined && !inView(place)) zoomTo(place, zoom[1] - zoom[0]);
  const chart = byId("chart");
  chart.ariaValueMin = run.versions[0].version;
  chart.ariaValueMax = run.versions.at(-1).version;
  chart.ariaValueNow = picked.version;
  chart.ariaValueText = describe(picked).join(", ");
  drawCursor();
}

function showOptions(select, texts, chosen) {
  fill(
    select,
    texts.map((text) => html("option", {}, plain(text))),
  );
  select.selectedIndex = chosen;
}

function showChart() {
  const { run, series, axis, zoom } = state;
  drawChart();
  drawCursor();
  const index = run.series.indexOf(series);
  byId("series").selectedIndex = index;
  byId("axis").selectedIndex = run.axes.indexOf(axis);
  byId("log").checked = plot.y.log;
  byId("log").disabled = !canBeLog(plot.points);
  byId("unzoom").hidden = !zoom;
  byId("chart-title").textContent = run.series[0].isMetric ? "Metrics" : "No metric was saved";
  for (const [i, tile] of [...byId("thumbnails").children].entries())
    tile.ariaCurrent = i === index;
}

function setUpChart() {
  const chart = byId("chart");
  listenToPointer(chart);
  chart.addEventListener("keydown", onKey);
  const onChange = (id, act) => byId(id).addEventListener("change", ({ target }) => act(target));
  onChange("series", (select) => chooseSeries(state.run.series[select.selectedIndex]));
  onChange("axis", (select) => change({ axis: state.run.axes[select.selectedIndex], zoom: null }));
  onChange("log", (box) => change({ log: box.checked }));
  byId("unzoom").addEventListener("click", () => {
    chart.focus();
    change({ zoom: null });
  });
  new ResizeObserver(() => {
    if (chart.clientWidth !== plot.width) showChart();
  }).observe(chart);
  whenChanged(["run"], () => {
    const names = state.run.series.map(({ name }) => name);
    showOptions(byId("series"), names, 0);
    showOptions(byId("axis"), state.run.axes, 0);
  });
  whenChanged(["run", "axis"], drawThumbnails);
  whenChanged(["run", "series", "axis", "log", "zoom"], showChart);
  whenChanged(["picked", "series"], followPick);
}
