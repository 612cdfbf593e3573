// Numbers in words.

const LARGEST_DENOMINATOR = 20;

/** @param {number} number */
export function plainNumber(number) {
  const isSmall = Math.abs(number) < 1;
  const digits = isSmall ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return (number + 0).toLocaleString("en", digits).replace("-", "−");
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${plainNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A chance that is not quite 0 or 1 is never shown as one of those.
 * @param {number} chance
 */
export function percent(chance) {
  if (chance > 1e-12 && chance < 0.0005) return "under 0.1%";
  if (chance < 1 - 1e-12 && chance >= 0.9995) return "over 99.9%";
  return `${(100 * Math.abs(chance)).toFixed(1)}%`;
}

/**
 * A simple fraction if the chance is one, and else a percentage.
 * @param {number} chance
 */
export function fraction(chance) {
  for (let below = 1; below <= LARGEST_DENOMINATOR; below++) {
    const above = Math.round(chance * below);
    if (Math.abs(chance - above / below) > 1e-12) continue;
    return below === 1 ? `${above}` : `${above}/${below}`;
  }
  return percent(chance);
}

/**
 * A value of this game: a chance of winning, or a mean score.
 * @param {Table} table
 * @param {number} value
 */
export function valueText(table, value) {
  if (table.countsWins) return percent(value);
  // A sum that should be 0 is often left with a trace of rounding.
  return plainNumber(Math.abs(value) < 1e-13 * Math.abs(table.optimum) ? 0 : value);
}

/** @param {Table} table */
export function valueName(table) {
  return table.countsWins ? "chance of winning" : "mean score";
}

/** @type {(table: Table, step: number, score: number) => string} */
export const progressText = ({ horizon, countsWins }, step, score) => {
  const limit = horizon ? ` of at most ${plainNumber(horizon)}` : "";
  return `Step ${plainNumber(step + 1)}${limit}${countsWins ? "" : ` · Score ${plainNumber(score)}`}`;
};

/**
 * "1", "1 and 2" or "1, 2 and 3".
 * @param {(string | number)[]} items
 */
export function listed(items) {
  return [items.slice(0, -1).join(", "), ...items.slice(-1)]
    .filter((part) => part !== "")
    .join(" and ");
}

/** @param {string} words */
export function capitalized(words) {
  return words.charAt(0).toUpperCase() + words.slice(1);
}
