// The heat map of students by skills.

const STUDENTS_ON_A_PAGE = 50;
const ABOUT_GENERAL =
  "(general) gathers the questions that have no skill yet. A Q-matrix gives them their skills.";
const isGeneral = (skill) => skill.name === "(general)";
const summaries = new WeakMap();

/** Count each student's and each skill's standings. Skills come weakest first. */
function summarise(view) {
  if (summaries.has(view)) return summaries.get(view);
  const measure = measureFor(view.rules);
  const tally = (name) => ({ name, tried: 0, mastered: 0, stuck: 0, total: 0 });
  const skills = new Map();
  const students = view.students.map(({ student, group, skills: standings }) => {
    const row = { ...tally(student), group, states: new Map() };
    for (const [name, standing] of Object.entries(standings)) {
      const [responses, bkt, ema, streak, mastered, stuck] = standing;
      const state = { responses, bkt, ema, streak, mastered, stuck };
      row.states.set(name, state);
      if (!skills.has(name)) skills.set(name, tally(name));
      for (const counts of [row, skills.get(name)]) {
        counts.tried += 1;
        counts.mastered += mastered;
        counts.stuck += stuck;
        counts.total += measure.share(state);
      }
    }
    return row;
  });
  // By count and not by share, or skills that one student tried once would fill the screen.
  const weakest = (a, b) => b.tried - b.mastered - (a.tried - a.mastered) || lowest(a, b);
  summaries.set(view, { students, skills: [...skills.values()].sort(weakest) });
  return summaries.get(view);
}

function lowest(a, b) {
  return a.total / a.tried - b.total / b.tried || byName(a.name, b.name);
}

function inOrder(students, at, measure) {
  const level = (row) =>
    row.states.has(at.skill) ? row.states.get(at.skill)[measure.field] : 1e12;
  const alphabetical = (a, b) => byName(a.name, b.name);
  const byNeed = (a, b) => b.stuck - a.stuck || lowest(a, b);
  if (at.skill) return students.toSorted((a, b) => level(a) - level(b) || byNeed(a, b));
  return students.toSorted(at.order === "name" ? alphabetical : byNeed);
}

function heatCell(state, measure) {
  if (!state) return h("td", { class: "untried", title: "not started" }, NO_VALUE);
  const [kind, sign, word] = look(state, measure);
  return h(
    "td",
    { class: kind, title: `${word}, ${counted(state.responses, "response")}` },
    h("span", { role: sign && "img", "aria-label": sign && word }, sign && `${sign} `),
    measure.text(state),
  );
}

function heatMap(students, skills, at, measure, withGroups) {
  const sorting = (skill) => address({ ...at, skill: skill !== at.skill && skill, page: null });
  const heading = ({ name }) =>
    h(
      "th",
      { scope: "col", class: "skill", "aria-sort": name === at.skill && "ascending" },
      h("a", { href: sorting(name), title: `Sort by ${name}` }, name),
    );
  const totals = (label, value) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, label),
      withGroups && h("td", { class: "group" }),
      skills.map((skill) => h("td", null, value(skill))),
    );
  const link = (student) => address({ course: at.course, group: at.group, student });
  const row = ({ name, group, states }) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, h("a", { href: link(name), title: name }, name)),
      withGroups && h("td", { class: "group", title: group }, group ?? NO_VALUE),
      skills.map((skill) => heatCell(states.get(skill.name), measure)),
    );
  const corner = [
    h("th", { scope: "col" }, "Student"),
    withGroups && h("th", { scope: "col", class: "group" }, "Class"),
  ];
  const head = [
    h("tr", null, corner, skills.map(heading)),
    totals("Have mastered it", (skill) => `${counted(skill.mastered)} of ${counted(skill.tried)}`),
    totals("Are stuck", (skill) => counted(skill.stuck)),
  ];
  const parts = [h("thead", null, head), h("tbody", null, students.map(row))];
  const map = h("table", { class: "heat", style: `--skills: ${skills.length}` }, parts);
  return scrolling("Students by skills, weakest skill first", map);
}

function legend(rules) {
  const item = (kind, sign, words) => h("li", null, h("span", { class: kind }, sign), words);
  return h(
    "ul",
    { class: "legend" },
    item("stuck", "!", `Stuck: ${stuckRule(rules)}`),
    item("shade2", "\u00a0", "Learning: darker is higher"),
    item("mastered", "✓", `Mastered: ${masteryRule(rules)}`),
    item("untried", NO_VALUE, "Not started"),
  );
}

function classRows(students, skills, measure) {
  const headings = skills.map(({ name }) => `${name} (${measure.key} ${measure.unit})`);
  const figures = (states) =>
    skills.map(({ name }) => (states.has(name) ? measure.number(states.get(name)) : null));
  return [
    ["student", "group", "skills mastered", "skills stuck", ...headings],
    ...students.map((row) => [
      row.name,
      row.group,
      row.mastered,
      row.stuck,
      ...figures(row.states),
    ]),
  ];
}

async function classPage(get, at) {
  const view = await get("class", { course: at.course, group: at.group });
  const title = (view.group ?? at.group) ? `Class ${view.group ?? at.group}` : "All students";
  const all = summarise(view);
  if (!all.students.length) {
    const note = "Nobody here has a graded submission yet. Students appear as they submit.";
    return { title, content: h("p", { class: "note" }, note) };
  }
  const measure = measureFor(view.rules, at.measure);
  const found = all.students.filter((row) => matches(at, row.name));
  const [students, skills] = steadied(inOrder(found, at, measure), all.skills);
  const [rows, rowPager] = paged(students, STUDENTS_ON_A_PAGE, "students", "page", at);
  const [columns, columnPager] = paged(skills, SKILLS_ON_A_PAGE, "skills", "skills", at);
  const sum = (field) => all.skills.reduce((total, skill) => total + skill[field], 0);
  const orders = [
    ["", "Most in need first"],
    ["name", "By name"],
  ];
  if (at.skill) orders.push(["skill", `Lowest in ${at.skill}`]);
  const withGroups = new Set(all.students.map((row) => row.group)).size > 1;
  const changing = "The model has just changed, and some students are still being recomputed.";
  return {
    title,
    subtitle:
      "On the left is the weakest skill: the one that most students have started and not mastered. " +
      "Choose a student to see why, or a skill to sort by it.",
    cells: sum("tried"),
    rows: () => classRows(students, skills, measure),
    content: [
      h("p", { class: "note", hidden: !view.recomputing }, changing),
      headlines(
        [counted(all.students.length), "Students"],
        [counted(all.students.filter((row) => row.stuck).length), "Students stuck on a skill"],
        [percent(sum("mastered") / sum("tried")), "Started skills now mastered"],
        [sum("mastered") < sum("tried") ? all.skills[0].name : "None", "Weakest skill"],
      ),
      h(
        "div",
        { class: "controls" },
        search("Find a student", at),
        choice("Order", "order", orders, at.skill ? "skill" : (at.order ?? "")),
        measureChoice(measure),
        h("button", { name: "download" }, "Download CSV"),
      ),
      h("p", { class: "quiet", hidden: !all.skills.some(isGeneral) }, ABOUT_GENERAL),
      legend(view.rules),
      columnPager,
      heatMap(rows, columns, at, measure, withGroups),
      h("p", { hidden: rows.length > 0 }, "No student matches that search."),
      rowPager,
    ],
  };
}
