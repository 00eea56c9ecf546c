// A course's model: its skills, its Q-matrix, and whether it has drifted.

const QUESTIONS_ON_A_PAGE = 30;
const MOST_MATRIX_COLUMNS = 16;
const ATTEMPT_RULES = {
  every: "Every attempt counts as a response",
  first: "Only the first attempt at a question counts",
  average: "A student's attempts at a question are averaged into one response",
};

function skillsSection(model, sizes, at) {
  const parameters = new Map(Object.entries(model.skills));
  const names = [...new Set([...sizes.keys(), ...parameters.keys()])].sort(byName);
  const [shown, pager] = paged(names, SKILLS_ON_A_PAGE, "skills", "skills", at);
  const rates = (name) => parameters.get(name) ?? model.default_skill;
  const forgets = names.some((name) => rates(name).forget > 0);
  const fields = ["prior", "learn", "guess", "slip", ...(forgets ? ["forget"] : [])];
  const headings = [
    "Known at the start",
    "Learned at each try",
    "Lucky guess",
    "Slip",
    "Forgotten",
  ];
  const chance = (share) => `${(share * 100).toFixed(1)}%`;
  const row = (name) => [
    name,
    counted(sizes.get(name) ?? 0),
    ...fields.map((field) => chance(rates(name)[field])),
  ];
  return [
    h("h2", null, "Skills"),
    h(
      "p",
      { class: "quiet" },
      "The chances that BKT uses. A slip is a wrong answer from a student who knows the skill.",
    ),
    table("Skills", ["Skill", "Questions", ...headings.slice(0, fields.length)], shown.map(row)),
    pager,
  ];
}

function matrix(questions, skills) {
  if (skills.length > MOST_MATRIX_COLUMNS) {
    const rows = questions.map(([question, its]) => [question, its.join(" · ")]);
    return table("Q-matrix", ["Question", "Skills"], rows, 2);
  }
  const mark = h.bind(null, "span", { role: "img", "aria-label": "needed" }, "●");
  const row = ([question, its]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row", class: "name" }, question),
      skills.map((skill) => h("td", null, its.includes(skill) && mark())),
    );
  const headings = ["Question", ...skills].map((name) => h("th", { scope: "col" }, name));
  const parts = [h("thead", null, h("tr", null, headings)), h("tbody", null, questions.map(row))];
  return scrolling("Q-matrix", h("table", { class: "matrix" }, parts));
}

function driftSection(drift) {
  const heading = h("h2", null, "Drift");
  if (!drift) {
    const none =
      "Not measured. Retraining checks whether the model still fits once it has two periods of data, such as two school years.";
    return [heading, h("p", null, none)];
  }
  const periods = drift.periods.map((period) => period.name);
  const cells = drift.table.filter((cell) => cell.model === "bkt");
  const row = (name) => [
    name,
    ...cells.filter((cell) => cell.trained_on === name).map((cell) => figure(cell.auc, 3)),
  ];
  const right = (item, period) =>
    `${percent(item.share_right[periods.indexOf(period)])} right in ${period}`;
  const moved = (noun, items, name) =>
    items.length > 0 &&
    table(
      `${noun}s that drifted`,
      [`${noun}s that drifted most`, "Before", "After"],
      items.slice(0, 10).map((it) => [it[name], right(it, it.earlier), right(it, it.later)]),
    );
  return [
    heading,
    h("p", null, "The check that was run when this model was trained on these periods said:"),
    h("p", { class: "note" }, drift.verdict),
    h(
      "p",
      { class: "quiet" },
      "How well each period's model predicts each period, as AUC: 0.5 is chance, and 1 is perfect.",
    ),
    table(
      "AUC by period",
      ["Trained on", ...periods.map((name) => `Tested on ${name}`)],
      periods.map(row),
    ),
    moved("Skill", drift.skills, "skill"),
    moved("Question", drift.questions, "question"),
  ];
}

/** A name that a Q-matrix file would split or trim is written as a JSON list of one. */
function skillCell(skill) {
  const plain = !/^[[(]/.test(skill) && !skill.includes("~~") && skill === skill.trim();
  return plain ? skill : JSON.stringify([skill]);
}

async function modelPage(get, at) {
  const model = await get("model", { course: at.course });
  const all = Object.entries(model.q_matrix).sort(([a], [b]) => byName(a, b));
  const sizes = new Map();
  for (const [, skills] of all)
    skills.forEach((name) => sizes.set(name, (sizes.get(name) ?? 0) + 1));
  const found = all.filter(([question, skills]) => matches(at, question, ...skills));
  const [questions, pager] = paged(found, QUESTIONS_ON_A_PAGE, "questions", "page", at);
  const { training } = model;
  const source = training
    ? `Trained on ${counted(training.responses, "response")} by ${counted(training.students, "student")}.`
    : "Not trained: the chances below are defaults, or were given.";
  const rule = `Mastered means ${masteryRule(model.rules)}. ${ATTEMPT_RULES[model.policy.rule]}.`;
  if (!all.length) {
    const none =
      "This course has no Q-matrix yet, so skills are the tags on its submissions. The command “mastery train” makes one.";
    return { title: "Model", subtitle: rule, content: h("p", { class: "note" }, none) };
  }
  return {
    title: "Model",
    subtitle: `${source} ${rule}`,
    cells: 5 * all.length,
    rows: () => [
      ["question", "skill"],
      ...found.flatMap(([name, its]) => its.map((skill) => [name, skillCell(skill)])),
    ],
    content: [
      headlines(
        [String(model.version), "Version"],
        [counted(sizes.size), "Skills"],
        [counted(all.length), "Questions"],
        [figure(training?.auc), "AUC on unseen students"],
      ),
      h("section", null, skillsSection(model, sizes, at)),
      h("section", null, driftSection(model.drift)),
      h("h2", null, "Q-matrix"),
      h("p", { class: "quiet" }, "Which skills each question needs."),
      h(
        "div",
        { class: "controls" },
        search("Find a question or skill", at),
        h("button", { name: "download" }, "Download CSV"),
      ),
      matrix(questions, [...sizes.keys()].sort(byName)),
      pager,
    ],
  };
}
