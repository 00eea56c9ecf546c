// Numbers as the pages spell them.

const NO_VALUE = "–";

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
