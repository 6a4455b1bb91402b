// The table of layers: a row for each tensor, a column for each version.

const HEAT_DECADES_MIN = 1.5;
const HEAT_DECADES_MAX = 4;
const HEAT_MAX = 0.62; // darker than that, a figure is hard to read

function changeText(change) {
  if (change === 0) return "0";
  if (change >= 10) return `${figureText(change, 2)}×`;
  return change < 1e-4 ? figureText(change, 1) : `${Number((100 * change).toPrecision(2))}%`;
}

// From the small changes to the greatest, by their logarithms.
function heatScale(tensors) {
  const changes = tensors.flatMap(({ change }) => change).filter((change) => change > 0);
  const powers = Float64Array.from(changes, Math.log10).sort();
  const low = powers[Math.floor(powers.length / 10)];
  const span = Math.min(Math.max(powers.at(-1) - low, HEAT_DECADES_MIN), HEAT_DECADES_MAX);
  return (change) => 0.05 + HEAT_MAX * Math.min(Math.max((Math.log10(change) - low) / span, 0), 1);
}

function layerCell(tensor, column, index, heat) {
  const change = tensor.change[index];
  if (tensor.non_finite.includes(column.version)) return html("td", { class: "non-finite" }, "NaN");
  if (change === null) return html("td", { title: "Nothing to compare it with" }, "–");
  const title = `From v${column.since} to v${column.version}`;
  return html("td", { title, "--level": change ? heat(change) : 0 }, changeText(change));
}

function layerHeading({ version: number }) {
  const version = VERSIONS.get(number);
  const tone = strokeOf(state.run, version).split(" ")[0];
  const place = version[state.run.axes[0]];
  const below = state.run.axes[0] !== "version" && place !== null && countText(place);
  return html("th", { scope: "col", class: tone }, pickButton(version), below);
}

// Some formats sort their tensors as text, which puts layer 10 before layer 2.
function inModelOrder(tensors) {
  const isSorted = tensors.every(
    ({ name, path }, i) => !i || tensors[i - 1].path !== path || tensors[i - 1].name <= name,
  );
  const { compare } = new Intl.Collator("en", { numeric: true });
  return isSorted ? [...tensors].sort((a, b) => compare(a.name, b.name)) : tensors;
}

function samplingText(layers) {
  const share = (shown, all, word) =>
    shown < all ? `${shown} of ${counted(all, word)}` : counted(all, word);
  const parts = [
    `Shown: ${share(layers.tensors.length, layers.of_tensors, "tensor")} in ${share(layers.versions.length, layers.of_versions, "version")}.`,
    `A figure is the change since the kept save before, relative to the tensor's norm, over at most ${countText(layers.sample)} of its elements.`,
    layers.files_unopened > 0 && `Not opened: ${counted(layers.files_unopened, "more file")}.`,
  ];
  return parts.filter((part) => part).join(" ");
}

function nonFiniteText({ first_non_finite: first, of_tensors: all }) {
  const where = versionText(VERSIONS.get(first.version));
  const sampled = all - first.read_whole;
  const how = sampled > 0 ? ` ${countText(sampled)} were only sampled.` : "";
  if (first.tensors)
    return `In ${where}, ${countText(first.tensors)} of ${counted(all, "tensor")} went non-finite.${how}`;
  return `No weights were found non-finite in ${where}: its NaNs or Infs may be in the optimizer's state or the loss.${how}`;
}

function showLayers() {
  const { layers } = state.run.experiment;
  if (!layers) {
    const older = DATA.experiments.length > 1 ? ", or it is not among the latest experiments" : "";
    fill(
      byId("layers"),
      html("p", { class: "quiet" }, `It has no weights that can be read${older}.`),
    );
    return;
  }
  const heat = heatScale(layers.tensors);
  const row = (tensor) =>
    html(
      "tr",
      {},
      html(
        "th",
        { scope: "row", title: plain(`${tensor.name} in ${tensor.path}`) },
        plain(tensor.name || tensor.path),
      ),
      layers.versions.map((column, index) => layerCell(tensor, column, index, heat)),
    );
  const corner = html("th", { scope: "col" }, html("span", { class: "unseen" }, "Tensor"));
  const table = html(
    "table",
    { class: "heat", "--columns": layers.versions.length, "aria-labelledby": "layers-title" },
    html("thead", {}, html("tr", {}, corner, layers.versions.map(layerHeading))),
    html("tbody", {}, inModelOrder(layers.tensors).map(row)),
  );
  fill(
    byId("layers"),
    layers.first_non_finite && html("p", {}, nonFiniteText(layers)),
    html("div", { class: "scrolls" }, table),
    html("p", { class: "quiet" }, samplingText(layers)),
  );
}
