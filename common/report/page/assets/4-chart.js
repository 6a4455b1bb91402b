// Draws the chart: lanes for events, for ways back and for NaNs, and the curves below them.

const MARGIN = { left: 54, right: 14, bottom: 38 };
const LANE = 20;
const DOTS_MAX = 150;
const RESTARTS_MAX = 60;
const NAMED_RETURNS_MAX = 3;
const LETTER_WIDTH = 6.6;

// Each shape is drawn around the pen's place.
const MARKS = {
  line: { legend: "live branch", style: "line", shape: "m-8 0h16" },
  left: { legend: "left behind", style: "left dashed", shape: "m-8 0h16" },
  spike: { legend: "spike", style: "warn", shape: "m-6 4h3l3-9l3 9h3" },
  diverged: { legend: "diverged", style: "bad", shape: "m-8 0h16" },
  NaN: { legend: "NaN or Inf", style: "bad", shape: "m-3.5-3.5l7 7m0-7l-7 7" },
  beyond: { legend: "off the scale", style: "bad solid", shape: "m0-3l3 5h-6z" },
  crash: { legend: "crash", style: "warn solid", shape: "m2-6l-5 7h3l-2 5l5-7h-3z" },
  recovery: { legend: "recovery", style: "warn", shape: "m5-4l-5 4l5 4" },
  rollback: { legend: "rollback", style: "plain solid", shape: "l6-3.5v7z" },
  restart: { legend: "new launch", style: "left", shape: "m0-4v8" },
  best: { legend: "best", style: "best solid", shape: "m0-5l5 5l-5 5l-5-5z" },
  lastGood: { legend: "last good", style: "good", shape: "m-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0" },
  live: { legend: "live", style: "line solid", shape: "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0" },
};

// The chart as it was last drawn: its scales, and a target for each version that is in view.
let plot = null;

function marks(kind, spots) {
  if (!spots.length) return null;
  plot.kinds.add(kind);
  const apart = new Set(spots.map(([x, y]) => `M${spot(Math.round(x), y)}${MARKS[kind].shape}`));
  const attributes = { class: `glyph ${MARKS[kind].style}`, d: [...apart].join("") };
  return svg("path", { ...attributes, "data-mark": kind });
}

const inView = (place) => place >= plot.x.low && place <= plot.x.high;

// Enough digits to tell each tick from the next.
function tickTexts(ticks) {
  for (let digits = 3; ; digits++) {
    const texts = ticks.map((tick) => figureText(tick, digits));
    if (new Set(texts).size === texts.length || digits === 12) return texts;
  }
}

function axes() {
  const { x, y, width, bottom } = plot;
  const values = plot.points.length ? ticksOf(y, 6) : [];
  const texts = tickTexts(values);
  const count = Math.max(2, Math.floor(width / 95));
  const whole = [...plot.places.values()].every(Number.isInteger);
  const places = linearTicks(Math.max(x.low, 0), x.high, count, whole ? 1 : 0);
  const middle = { "text-anchor": "middle" };
  return [
    values.map((value, i) => [
      svg("path", { class: "grid", d: `M${MARGIN.left} ${y(value)}H${width - MARGIN.right}` }),
      svg("text", { x: MARGIN.left - 7, y: y(value) + 4, "text-anchor": "end" }, texts[i]),
    ]),
    places.map((place) => [
      svg("path", { class: "grid", d: `M${x(place)} ${plot.top}V${bottom + 4}` }),
      svg("text", { x: x(place), y: bottom + 17, ...middle }, countText(place)),
    ]),
    svg("text", { x: (MARGIN.left + width) / 2, y: bottom + 34, ...middle }, state.axis),
  ];
}

function nanLane(versions) {
  if (!versions.length) return null;
  const y = plot.lanes * LANE - LANE / 2;
  const width = plot.width - MARGIN.left - MARGIN.right;
  const spots = versions.map((version) => [plot.x(plot.places.get(version)), y]);
  for (const [i, version] of versions.entries()) plot.targets.set(version, spots[i]);
  return [
    svg("rect", { class: "band bad", x: MARGIN.left, y: y - LANE / 2, width, height: LANE }),
    svg("text", { class: "bad", x: MARGIN.left - 7, y: y + 4, "text-anchor": "end" }, "NaN"),
    marks("NaN", spots),
  ];
}

// From the last number of a branch to its first NaN.
function waysToNans() {
  const ends = plot.nans
    .filter((version) => state.series.of(version) !== undefined)
    .map((version) => [saveBehind(parentOf(version)), version])
    .filter(([from]) => from && plot.targets.has(from) && Number.isFinite(state.series.of(from)));
  const d = ends.map((pair) => `M${pair.map((end) => spot(...plot.targets.get(end))).join("L")}`);
  return svg("path", { class: "glyph thin dashed bad", d: d.join("") });
}

const isReturn = ({ kind }) => kind === "rollback" || kind === "recovery";

// To the left of its arrow's head, if no other's name would cover it.
function returnNames() {
  const returns = state.run.events.filter((event) => isReturn(event) && event.to);
  let free = MARGIN.left;
  return (returns.length <= NAMED_RETURNS_MAX ? returns : [])
    .map(({ kind, to, at }) => [`${kind} to v${to.version}`, plot.places.get(to), at])
    .filter(([, place]) => inView(place))
    .sort((a, b) => a[1] - b[1])
    .map(([text, place, at]) => {
      const x = plot.x(place) - 6;
      const fits = x - text.length * LETTER_WIDTH >= free;
      free = Math.max(free, x + 12, plot.x(plot.places.get(at) ?? place));
      return (
        fits && svg("text", { class: "label", x, y: LANE * 1.5 + 4, "text-anchor": "end" }, text)
      );
    });
}

// A rollback or a recovery is an arrow from where the run was to where it went back to.
function eventLane(kind) {
  const { x, places, bottom } = plot;
  const y = isReturn({ kind }) ? LANE * 1.5 : LANE / 2;
  const events = state.run.events.filter((event) => event.kind === kind);
  const ends = events
    .map(({ at, to }) => [places.get(at), places.get(to ?? at)])
    .filter(([from, to]) => from !== undefined && inView(to));
  if (!ends.length || (kind === "restart" && ends.length > RESTARTS_MAX)) return null;
  const tone = MARKS[kind].style.split(" ")[0];
  const shafts = ends.map(([from, to]) => `M${clamped(x)(from)} ${y}H${x(to)}`);
  const drops = ends.map(([, to]) => `M${x(to)} ${y + 8}V${bottom}`);
  const hasDrop = kind !== "restart" && kind !== "spike" && ends.length <= RESTARTS_MAX;
  return [
    hasDrop && svg("path", { class: `glyph thin dashed ${tone}`, d: drops.join("") }),
    svg("path", { class: `glyph ${tone}`, d: shafts.join("") }),
    marks(
      kind,
      ends.map(([, to]) => [x(to), y]),
    ),
  ];
}

// A dot for each of a few points, and for one that no line reaches.
function dots(points) {
  const paths = new Map();
  for (const { version, from, x } of points) {
    const [tone, dashed] = strokeOf(state.run, version).split(" ");
    if (dashed) plot.kinds.add("left");
    plot.kinds.add({ bad: "diverged", warn: "spike" }[tone] ?? tone);
    if (points.length <= DOTS_MAX || !from || from.x > x)
      paths.set(tone, `${paths.get(tone) ?? ""}M${spot(...plot.targets.get(version))}h0`);
  }
  return [...paths].map(([tone, d]) => svg("path", { class: `curve dots ${tone}`, d }));
}

// Above or below its point, wherever it is inside the chart and covers no other.
function label(text, tone, [x, y], taken) {
  const half = (text.length * LETTER_WIDTH) / 2;
  const middle = Math.min(Math.max(x, MARGIN.left + half), plot.width - half);
  const isFree = (top) =>
    top > plot.top + 6 &&
    top < plot.bottom &&
    taken.every(
      (box) => Math.abs(box.top - top) > 13 || Math.abs(box.middle - middle) > box.half + half,
    );
  const top = [-14, 23, -29, 38, -44, 53, -59, 68].map((shift) => y + shift).find(isFree) ?? y - 14;
  taken.push({ top, middle, half });
  return svg("text", { class: `label ${tone}`, x: middle, y: top, "text-anchor": "middle" }, text);
}

// A version that is several of them has one label, and one with no value lies on the axis.
function landmarkMarks() {
  const { run } = state;
  const placeOf = (kind) => plot.places.get(saveBehind(run[kind]));
  const kinds = ["best", "lastGood", "live"].filter((kind) => inView(placeOf(kind)));
  const onAxis = (kind) => [plot.x(placeOf(kind)), plot.bottom];
  const targetOf = (kind) => plot.targets.get(saveBehind(run[kind])) ?? onAxis(kind);
  const taken = kinds.map(targetOf).map(([x, y]) => ({ top: y + 4, middle: x, half: 8 }));
  return [...new Set(kinds.map((kind) => run[kind]))].map((version) => {
    const own = kinds.filter((kind) => run[kind] === version);
    const target = targetOf(own[0]);
    const text = `${own.map((kind) => MARKS[kind].legend).join(", ")}: v${version.version}`;
    const shapes = own.map((kind) => marks(kind, [target]));
    for (const kind of own) plot.kinds.delete(kind); // its label explains it
    return [shapes, label(text, MARKS[own[0]].style.split(" ")[0], target, taken)];
  });
}

function legendItem(kind) {
  const { legend, style, shape } = MARKS[kind];
  const picture = { width: 18, height: 14, viewBox: "-9 -7 18 14", "aria-hidden": true };
  const path = svg("path", { class: `glyph ${style}`, d: `M0 0${shape}` });
  return html("li", {}, svg("svg", picture, path), legend);
}

function layOut() {
  const { run, series, axis, zoom } = state;
  const { clientWidth: width, clientHeight: height } = byId("chart");
  const places = placesOf(run, axis);
  const points = pointsOf(run, series, places);
  const whole = widened(rangeOf(places.values()), 0.025);
  const x = scaleOf(zoom ?? whole, [MARGIN.left, width - MARGIN.right]);
  plot = { width, height, places, points, whole, x, kinds: new Set(), targets: new Map() };
  plot.nans = run.saves.filter(
    (save) =>
      inView(places.get(save)) && (save.health === "non-finite" || Number.isNaN(series.of(save))),
  );
  plot.shown = points.filter((point) => inView(point.x));
  plot.lanes = 1 + Number(run.events.some(isReturn)) + Number(plot.nans.length > 0);
  plot.top = plot.lanes * LANE + 6;
  plot.bottom = height - MARGIN.bottom;
  const log = state.log && canBeLog(points);
  const range = valueRange(plot.shown.length ? plot.shown : points, log);
  plot.y = clamped(scaleOf(range, [plot.bottom, plot.top], log));
}

function drawChart() {
  layOut();
  const { width, height, x, y, shown, targets } = plot;
  const lane = nanLane(plot.nans);
  for (const point of shown) targets.set(point.version, [x(point.x), y(point.y)]);
  const beyond = shown.filter((point) => point.y > y.high || point.y < y.low);
  const frame = { x: MARGIN.left, width: Math.max(width - MARGIN.left - MARGIN.right, 1), height };
  const clip = { ...frame, viewBox: `${frame.x} 0 ${frame.width} ${height}` };
  const picture = svg(
    "svg",
    { width, height, "aria-hidden": true },
    axes(),
    lane,
    ["restart", "spike", "rollback", "recovery", "crash"].map(eventLane),
    returnNames(),
    waysToNans(),
    svg("svg", clip, curvesOf(state.run, plot.points, x, y)),
    dots(shown),
    marks(
      "beyond",
      beyond.map((point) => targets.get(point.version)),
    ),
    svg("g", { id: "cursor" }),
    landmarkMarks(),
    svg("g", { id: "pointer" }),
  );
  fill(byId("chart"), picture, html("div", { id: "tooltip", class: "tooltip", hidden: "" }));
  const kinds = Object.keys(MARKS).filter((kind) => plot.kinds.has(kind));
  fill(byId("legend"), kinds.map(legendItem));
}

const ring = ([cx, cy], r) => svg("circle", { class: "glyph plain", cx, cy, r });

function drawCursor() {
  const save = saveBehind(state.picked) ?? state.picked;
  const place = plot.places.get(save);
  const target = plot.targets.get(save);
  const top = Math.min(target ? target[1] + 10 : plot.top, plot.bottom);
  const line = { class: "glyph thin plain", d: `M${plot.x(place)} ${top}V${plot.bottom}` };
  fill(byId("cursor"), inView(place) && svg("path", line), target && ring(target, 10));
}

const THUMBNAILS_MAX = 7;

function thumbnail(series, places) {
  const { run } = state;
  const points = pointsOf(run, series, places);
  const log = wantsLog(points);
  const x = scaleOf(widened(rangeOf(places.values()), 0.01), [0, 150]);
  const scale = scaleOf(valueRange(points, log), [36, 0], log);
  const y = (value) => Math.min(Math.max(scale(value), -36), 72); // out of sight, not flat
  const now = run.live && series.of(run.live);
  const picture = { viewBox: "0 0 150 36", preserveAspectRatio: "none", "aria-hidden": true };
  return html(
    "button",
    { type: "button", class: "tile line", onclick: () => chooseSeries(series) },
    html("span", { class: "quiet cut", title: plain(series.name) }, plain(series.name)),
    html("b", {}, now === undefined ? "–" : figureText(now)),
    svg("svg", picture, curvesOf(run, points, x, y)),
  );
}

function chooseSeries(series) {
  const points = pointsOf(state.run, series, placesOf(state.run, state.axis));
  change({ series, log: wantsLog(points) });
}

function drawThumbnails() {
  const { run } = state;
  const places = placesOf(run, state.axis);
  const shown = run.series.length > 1 ? run.series.slice(0, THUMBNAILS_MAX) : [];
  fill(
    byId("thumbnails"),
    shown.map((series) => thumbnail(series, places)),
  );
}
