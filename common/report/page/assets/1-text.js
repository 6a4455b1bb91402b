// Elements and words. Text reaches the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.addEventListener("click", value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

// A child that is false, null or undefined is left out.
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return filled(element, attributes, children);
}

// A user's text, with the characters spelt out that would hide or reorder what is around them.
function plain(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
    if (character === "\n") return "\\n";
    const code = character.codePointAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

const COUNT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const countText = (count) => COUNT.format(count);
const counted = (count, word) => `${countText(count)} ${word}${count === 1 ? "" : "s"}`;

function timeText(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? "unknown" : TIME.format(date);
}

function figureText(value, digits = 4) {
  if (!Number.isFinite(value)) return "NaN/Inf";
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-3 && size < 1e6)) return `${Number(value.toPrecision(digits))}`;
  return value.toExponential(Math.min(digits - 1, 11)).replace(/\.?0*e\+?/, "e");
}

function sizeText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function durationText(seconds) {
  const units = { year: 31557600, day: 86400, hour: 3600, minute: 60 };
  const unit = Object.keys(units).find((name) => seconds >= 2 * units[name]);
  return counted(Math.round(seconds / (units[unit] ?? 1)), unit ?? "second");
}

// "step 500", "epoch 3", or "" if the version has neither.
function placeText(version) {
  const key = ["step", "epoch"].find((name) => version[name] !== null);
  return key ? `${key} ${countText(version[key])}` : "";
}

function versionText(version) {
  const place = placeText(version);
  return place ? `v${version.version} (${place})` : `v${version.version}`;
}

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const badge = (text, tone) => html("span", { class: `badge ${tone}` }, text);

function facts(pairs) {
  const rows = pairs.filter((pair) => pair?.[1]);
  return html(
    "dl",
    {},
    rows.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}

// Where the clipboard is closed to the page, the command is left selected.
async function copy(code, button) {
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  byId("spoken").textContent = `${button.textContent}: ${code.textContent}`;
}

function commandBox(command) {
  const code = html("code", {}, command);
  const button = html("button", { type: "button", onclick: () => copy(code, button) }, "Copy");
  button.addEventListener("blur", () => fill(button, "Copy"));
  return html("div", { class: "command" }, code, button);
}
