// Formats numbers and lists for display.

const LARGEST_DENOMINATOR = 20;

/** @param {number} number */
export function plainNumber(number) {
  const isSmall = Math.abs(number) < 1;
  const digits = isSmall ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return (number + 0).toLocaleString("en", digits).replace("-", "−"); // + 0 turns -0 into 0.
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${plainNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Formats a chance as a percentage, which is never rounded to 0% or 100%.
 * @param {number} chance
 */
export function percent(chance) {
  if (chance > 1e-12 && chance < 0.0005) return "under 0.1%";
  if (chance < 1 - 1e-12 && chance >= 0.9995) return "over 99.9%";
  return `${(100 * Math.abs(chance)).toFixed(1)}%`;
}

/**
 * Formats a chance as a simple fraction if it is such a fraction, and otherwise as a percentage.
 * @param {number} chance
 */
export function fraction(chance) {
  for (let denominator = 1; denominator <= LARGEST_DENOMINATOR; denominator++) {
    const numerator = Math.round(chance * denominator);
    if (Math.abs(chance - numerator / denominator) > 1e-12) continue;
    return denominator === 1 ? `${numerator}` : `${numerator}/${denominator}`;
  }
  return percent(chance);
}

/**
 * Formats a value as a chance of winning or as a mean score, whichever the game has.
 * @param {GameTable} table
 * @param {number} value
 */
export function valueText(table, value) {
  if (table.countsWins) return percent(value);
  // A sum that should be 0 is often left with a trace of rounding.
  return plainNumber(Math.abs(value) < 1e-13 * Math.abs(table.optimum) ? 0 : value);
}

/** @param {GameTable} table */
export function valueName(table) {
  return table.countsWins ? "chance of winning" : "mean score";
}

/** @type {(table: GameTable, step: number, score: number) => string} */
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

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
