// One student: what to try next, and each skill's curve with the responses behind it.

const MOST_STEPS_SHOWN = 200;
const CURVE = { width: 360, height: 130, left: 38, right: 350, top: 10, bottom: 106 };
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });

/** Of a history that was cut short, the first step serves as the curve's start. */
function shownSteps(why) {
  return why.steps.slice(why.steps.length < why.responses ? 1 : 0).slice(-MOST_STEPS_SHOWN);
}

/** The level after each response. Right and wrong differ by shape, and the dashes are mastery. */
function curve(why, rules, measure) {
  const { width, height, left, right, top, bottom } = CURVE;
  const steps = shownSteps(why);
  const skipped = why.responses - steps.length;
  const start = skipped
    ? (why.steps.at(-steps.length - 1) ?? why)
    : { bkt: why.prior, ema: 0, streak: 0 };
  const x = (number) => (left + ((right - left) * number) / (steps.length || 1)).toFixed(1);
  const y = (share) => (bottom - (bottom - top) * share).toFixed(1);
  const points = [start, ...steps].map((state, at) => [x(at), y(measure.share(state))]);
  const level = (kind, share) =>
    h("line", { class: kind, x1: left, x2: right, y1: y(share), y2: y(share) });
  const label = (share) =>
    h(
      "text",
      { x: left - 6, y: y(share), dy: 4, "text-anchor": "end" },
      measure.text({ [measure.field]: share * measure.top }),
    );
  const size = steps.length > 50 ? 1.5 : 3;
  const mark = ({ correct }, at) => {
    const [cx, cy] = points[at + 1];
    const cross = `M${cx} ${cy}m${-size} ${-size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`;
    return correct
      ? h("circle", { class: "right", cx, cy, r: size + 0.5 })
      : h("path", { class: "wrong", d: cross });
  };
  const words = `${measure.name}: from ${measure.text(start)} to ${measure.text(why)}`;
  return h(
    "svg",
    { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": words },
    [0, 1].map((share) => [level("grid", share), label(share)]),
    measure.key === rules.verdict && level("goal", rules.mastery_at / measure.top),
    h("text", { x: left, y: height - 6 }, skipped ? `after ${counted(skipped)}` : "start"),
    h(
      "text",
      { x: right, y: height - 6, "text-anchor": "end" },
      counted(why.responses, "response"),
    ),
    h("path", { class: "level", d: `M${points.join("L")}` }),
    steps.map(mark),
  );
}

function responses(why, isOpen) {
  const steps = shownSteps(why).reverse();
  const aside = (words) => h("div", { class: "aside" }, words);
  const row = (step) => [
    [step.question, step.timestamp != null && aside(dayAndTime.format(new Date(step.timestamp)))],
    [
      step.correct ? "right" : "wrong",
      step.score > 0 && step.score < 1 && aside(`scored ${percent(step.score)}`),
    ],
    percent(step.bkt),
    percent(step.ema),
    String(step.streak),
  ];
  const headings = ["Question", "Result", "BKT", "EMA", "Streak"];
  const which =
    steps.length < why.responses ? `The last ${steps.length} responses` : "Responses";
  return h(
    "details",
    { open: isOpen && "", "data-skill": why.skill },
    h("summary", null, `${which}, latest first`),
    table(`Responses in ${why.skill}`, headings, steps.map(row)),
  );
}

function skillCard(why, rules, measure, opened) {
  const [kind, sign, word] = look(why, measure);
  const badge = h("span", { class: `badge ${kind}` }, `${sign} ${word}, ${measure.text(why)}`);
  return h(
    "section",
    { class: "card" },
    h("h3", null, h("span", null, why.skill), badge),
    curve(why, rules, measure),
    h("p", null, why.reason),
    responses(why, opened.has(why.skill)),
  );
}

function nextQuestions({ questions }, allMastered) {
  const none = allMastered
    ? "Nothing to suggest: every skill that this student has started is mastered."
    : "Nothing to suggest: no question is left that practises an unmastered skill.";
  const rows = questions.map(({ question, reason }) => [question, reason]);
  return rows.length ? table("Next questions", ["Question", "Why"], rows, 2) : h("p", null, none);
}

async function studentPage(get, at) {
  const who = { course: at.course, student: at.student };
  const [view, next] = await Promise.all([get("explanation", who), get("recommendations", who)]);
  const [verdict, measure] = [measureFor(view.rules), measureFor(view.rules, at.measure)];
  const weakest = (a, b) =>
    a.mastered - b.mastered || b.stuck - a.stuck || verdict.share(a) - verdict.share(b);
  const all = view.skills.map((why) => ({
    ...why,
    name: why.skill,
    stuck: view.stuck.includes(why.skill),
  }));
  const [, skills] = steadied([], all.sort(weakest));
  const [shown, pager] = paged(skills, SKILLS_ON_A_PAGE, "skills", "skills", at);
  const mastered = all.filter((why) => why.mastered).length;
  const opened = new Set(
    [...document.querySelectorAll("details[open]")].map((list) => list.dataset.skill),
  );
  const figures = (why) => [
    why.skill,
    look(why, measure)[2],
    why.responses,
    measure.number(why),
  ];
  return {
    title: view.student,
    subtitle: `${view.group ? `Class ${view.group}. ` : ""}Mastered means ${masteryRule(view.rules)}.`,
    cells: all.reduce((total, why) => total + 5 * why.steps.length, 0),
    rows: () => [
      ["skill", "standing", "responses", `${measure.key} ${measure.unit}`],
      ...skills.map(figures),
    ],
    content: [
      headlines(
        [`${mastered} of ${all.length}`, "Started skills now mastered"],
        [counted(view.stuck.length), "Skills stuck on"],
        [mastered < all.length ? all[0].skill : "None", "Weakest skill"],
      ),
      h("h2", null, "Try next"),
      nextQuestions(next, mastered === all.length),
      h("h2", null, "Skills, weakest first"),
      h(
        "div",
        { class: "controls" },
        measureChoice(measure),
        h(
          "span",
          { class: "quiet" },
          `● right   ✕ wrong${measure.key === verdict.key ? "   ╌╌ mastery" : ""}`,
        ),
        h("button", { name: "download" }, "Download CSV"),
      ),
      h(
        "div",
        { class: "cards" },
        shown.map((why) => skillCard(why, view.rules, measure, opened)),
      ),
      pager,
    ],
  };
}
