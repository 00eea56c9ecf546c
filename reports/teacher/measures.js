// The three student models, in a teacher's words.

const MEASURES = new Map([
  ["bkt", { name: "Chance the skill is known (BKT)", field: "bkt" }],
  ["ema", { name: "Recent success (EMA)", field: "ema" }],
  ["nccr", { name: "Right in a row (N-CCR)", field: "streak", isCount: true }],
]);

/** Return the measure that was chosen, or else the one that decides mastery in this course. */
function measureFor(rules, chosen) {
  const key = MEASURES.has(chosen) ? chosen : rules.verdict;
  const { name, field, isCount } = MEASURES.get(key);
  const top = !isCount ? 1 : rules.verdict === key ? rules.mastery_at : 3;
  const number = (state) => (isCount ? state[field] : wholePercent(state[field]));
  return {
    key,
    name,
    field,
    top,
    number,
    unit: isCount ? "in a row" : "%",
    text: (state) => number(state) + (isCount ? "" : "%"),
    share: (state) => Math.min(state[field] / top, 1),
  };
}

function measureChoice(measure) {
  const options = [...MEASURES].map(([key, { name }]) => [key, name]);
  return choice("Show", "measure", options, measure.key);
}

function masteryRule({ verdict, mastery_at }) {
  const level = `${+(mastery_at * 100).toFixed(2)}% or more`;
  if (verdict === "nccr") return `${mastery_at} right in a row`;
  return verdict === "bkt" ? `${level} likely to be known` : `recent success of ${level}`;
}

function stuckRule(rules) {
  return `still mostly wrong after ${rules.stuck_responses} or more responses`;
}

/** A state's class, its sign, and the word for it. */
function look(state, measure) {
  if (state.mastered) return ["mastered", "✓", "mastered"];
  if (state.stuck) return ["stuck", "!", "stuck"];
  return [`shade${Math.min(Math.floor(measure.share(state) * 4), 3)}`, "", "learning"];
}
