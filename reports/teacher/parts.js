// The parts that the pages share: headlines, controls, and tables that sort and turn.

const SKILLS_ON_A_PAGE = 40;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let lastOrder = {};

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

/** Rows and columns stay where they are while someone is pointing at them. */
function steadied(students, skills) {
  const held = lastOrder.hash === location.hash;
  if (held && document.querySelector(":is(.heat, .cards):is(:hover, :focus-within)")) {
    const asBefore = (places) => (a, b) =>
      (places.get(a.name) ?? places.size) - (places.get(b.name) ?? places.size);
    students = students.toSorted(asBefore(lastOrder.students));
    skills = skills.toSorted(asBefore(lastOrder.skills));
  }
  const places = (rows) => new Map(rows.map((row, at) => [row.name, at]));
  lastOrder = { hash: location.hash, students: places(students), skills: places(skills) };
  return [students, skills];
}
