// The part of the answer to "Ask why" that every game has.

import { barList, html } from "./dom.js";
import { capitalized, valueName, valueText } from "./format.js";
import { actionValue } from "./values.js";

/**
 * Returns a bar chart of the exact value of each action that is offered.
 * @param {GameTable} table
 * @param {Decision<unknown>} decision
 */
export function actionValueBars(table, { state, choices, step }) {
  const offered = choices.flatMap((label, action) =>
    label === null ? [] : [{ label, value: actionValue(table, state, action, step) }],
  );
  const finite = offered.map(({ value }) => value).filter(Number.isFinite);
  const best = Math.max(...finite);
  const low = Math.min(0, ...finite);
  const high = table.countsWins ? 1 : Math.max(0, best);
  /** @param {number} value */
  const isBest = (value) =>
    value >= best - 1e-12 * Math.max(Math.abs(best), Math.abs(table.optimum));
  const allTie = offered.every(({ value }) => isBest(value));
  const bars = offered.map(({ label, value }) => ({
    label,
    figure: valueText(table, value),
    share: Math.max(0, (value - low) / (high - low || 1)),
    isBest: isBest(value) && !allTie,
  }));
  const name = table.countsWins ? valueName(table) : "mean score from here on";
  const note = "Exact, if you play best after this choice.";
  const heading = html("h4", {}, capitalized(name));
  return html("div", {}, heading, barList(bars), html("p", { class: "note" }, note));
}
