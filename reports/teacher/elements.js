// Making and updating elements. Text only ever becomes a text node, and never markup.

const NO_VALUE = "–";
const SHAPES = new Set(["svg", "path", "line", "circle", "text"]);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** Make an element. An attribute or a child that is false or null is left out. */
function h(tag, attributes, ...children) {
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** Give `shown` these children by changing its own, which keeps the focus and the scrolling. */
function show(shown, ...children) {
  patchChildren(shown, h("div", null, children));
}

function patchChildren(shown, wanted) {
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((node, at) => (at < old.length ? patch(old[at], node) : shown.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  const value = wanted.value;
  for (const { name } of [...shown.attributes]) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
  const typing = shown.matches("input:focus");
  if (shown.matches("input, select") && !typing && shown.value !== value) shown.value = value;
}

/** What is on the screen is all in the address, after the #, which no server is sent. */
function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function address(parts) {
  return "#" + new URLSearchParams(Object.entries(parts).filter(([, value]) => value));
}

function counted(number, noun) {
  return number.toLocaleString("en") + (noun ? ` ${noun}${number === 1 ? "" : "s"}` : "");
}

/** Rounded down, so that nobody is shown at the threshold who has not reached it. */
function wholePercent(share) {
  return Math.floor(share * 100 + 1e-9);
}

function percent(share) {
  return share == null ? NO_VALUE : `${wholePercent(share)}%`;
}

function figure(value, decimals = 2) {
  return value == null ? NO_VALUE : value.toFixed(decimals);
}

function headlines(...pairs) {
  const item = ([value, meaning]) => h("div", null, h("dt", null, meaning), h("dd", null, value));
  return h("dl", { class: "headlines" }, pairs.map(item));
}

function choice(label, name, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("label", null, label, h("select", { name }, options.map(option)));
}

function search(label, at) {
  const field = { type: "search", name: "find", value: at.find ?? "", autocomplete: "off" };
  return h("label", null, label, h("input", field));
}

function matches(at, ...names) {
  return !at.find || names.some((name) => name.toLowerCase().includes(at.find.toLowerCase()));
}

function scrolling(label, content) {
  return h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, content);
}

/** A table whose first `text` columns are words, and the rest numbers. */
function table(label, headings, rows, text = 1) {
  const kind = (column) => (column < text ? "name" : "number");
  const heading = (words, column) =>
    h("th", { scope: "col", class: column >= text && "number" }, words);
  const cell = (value, column) =>
    h(column ? "td" : "th", { scope: !column && "row", class: kind(column) }, value);
  const head = h("thead", null, h("tr", null, headings.map(heading)));
  const body = h(
    "tbody",
    null,
    rows.map((row) => h("tr", null, row.map(cell))),
  );
  return scrolling(label, h("table", null, head, body));
}

/** Return one page of `items`, and the buttons that turn it. `name` holds its number. */
function paged(items, size, noun, name, at) {
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(Math.max(parseInt(at[name]) || 0, 0), last);
  const turn = (text, to) => {
    const beyond = to < 0 || to > last;
    const go = { name, value: beyond ? page : to, "aria-disabled": String(beyond) };
    return h("button", go, `${text} ${noun}`);
  };
  const part = items.slice(page * size, (page + 1) * size);
  const range = `${counted(page * size + 1)} to ${counted(page * size + part.length)}`;
  const buttons = [turn("Previous", page - 1), `${range} of ${counted(items.length)}`];
  return [
    part,
    h("div", { class: last && "pager" }, last > 0 && [buttons, turn("Next", page + 1)]),
  ];
}
