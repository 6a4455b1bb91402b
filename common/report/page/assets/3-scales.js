// From a series to points, scales and paths. Nothing here touches the page.

// How far the scale follows a divergence beyond the healthy values, in multiples of their range.
const REACH = 2;
const LOG_REACH_DECADES = 2;

// Each version's place on the axis. One that does not say stands where its parent does.
function placesOf(run, axis) {
  const places = new Map();
  for (const version of run.versions) {
    const place = version[axis] ?? places.get(parentOf(version));
    if (place !== undefined) places.set(version, place);
  }
  return places;
}

// A point's `from` is the nearest before it in its descent.
function pointsOf(run, series, places) {
  const nearest = new Map();
  const points = [];
  for (const version of run.saves) {
    const [x, y] = [places.get(version), series.of(version)];
    const from = nearest.get(saveBehind(parentOf(version)));
    const isPoint = x !== undefined && Number.isFinite(y);
    if (isPoint) points.push({ version, x, y, from });
    nearest.set(version, isPoint ? points.at(-1) : from);
  }
  return points;
}

function rangeOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

const canBeLog = (points) => points.length > 0 && points.every(({ y }) => y > 0);

// Whether most of the points would lie flat on a linear scale.
function wantsLog(points) {
  if (!canBeLog(points)) return false;
  const values = Float64Array.from(points, ({ y }) => y).sort();
  return values.at(-1) > 8 * values[values.length >> 2];
}

function scaleOf([low, high], [start, end], log = false) {
  const warp = log ? Math.log10 : (value) => value / 2; // halved, so that a range cannot overflow
  const [from, span] = [warp(low), warp(high) - warp(low)];
  const scale = (value) => start + ((warp(value) - from) / span) * (end - start);
  return Object.assign(scale, { low, high, log });
}

function widened([low, high], share) {
  if (low > high) return [0, 1];
  const margin = high * share - low * share || Math.abs(low) * 0.1 || 1;
  return [Math.max(low - margin, -Number.MAX_VALUE), Math.min(high + margin, Number.MAX_VALUE)];
}

// It covers the healthy values, and of a divergence only as much as leaves them readable.
function valueRange(points, log) {
  const warp = ({ y }) => (log ? Math.log10(y) : y);
  const healthy = points.filter(({ version }) => !wentWrong(version) && !version.spike);
  const [low, high] = rangeOf((healthy.length > 1 ? healthy : points).map(warp));
  const reach = Math.max(REACH * (high - low), log ? LOG_REACH_DECADES : Math.abs(high));
  const [least, most] = rangeOf(points.map(warp));
  const range = widened([Math.max(least, low - reach), Math.min(most, high + reach)], 0.07);
  return log ? range.map((power) => 10 ** Math.min(Math.max(power, -320), 308)) : range;
}

function linearTicks(low, high, count, least = 0) {
  const rough = Math.max(high / count - low / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
  return ticks.filter((tick) => tick <= high);
}

function ticksOf({ low, high, log }, count) {
  const decades = Math.log10(high) - Math.log10(low);
  if (!log || decades < 0.8) return linearTicks(low, high, count);
  const powers = linearTicks(Math.floor(Math.log10(low)), Math.log10(high), count + 1, 1);
  const factors = decades <= 2.7 ? [1, 2, 5] : [1];
  const ticks = powers.flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => tick >= low && tick <= high);
}

function strokeOf(run, version) {
  const tone = wentWrong(version) ? HEALTHS[version.health].tone : "";
  return run.descent.has(version) ? tone || "line" : `${tone || "left"} dashed`;
}

const spot = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;

// One path for each kind of stroke. A point that adds nothing to its column of pixels is left out,
// and no line leads back to where a job began anew.
function curvesOf(run, points, x, y) {
  const paths = new Map();
  for (const point of points) {
    const { from } = point;
    if (!from || from.x > point.x || point.x < x.low || from.x > x.high) continue;
    const stroke = strokeOf(run, point.version);
    if (!paths.has(stroke)) paths.set(stroke, { text: "" });
    const path = paths.get(stroke);
    const [left, top] = [x(point.x), y(point.y)];
    if (path.last !== from) {
      path.text += `M${spot(x(from.x), y(from.y))}`;
      path.column = null;
    }
    if (path.column !== Math.round(left))
      Object.assign(path, { column: Math.round(left), low: Infinity, high: -Infinity });
    if (top < path.low || top > path.high) path.text += `L${spot(left, top)}`;
    Object.assign(path, { last: point, low: Math.min(path.low, top) });
    path.high = Math.max(path.high, top);
  }
  return [...paths].map(([stroke, { text }]) => svg("path", { class: `curve ${stroke}`, d: text }));
}

// The same scale, but what lies beyond it stays at its edge.
function clamped(scale) {
  const within = (value) => scale(Math.min(Math.max(value, scale.low), scale.high));
  return Object.assign(within, scale);
}
