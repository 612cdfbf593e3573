// The table of the learner's estimates, with a row for each kind of situation.

import { dataTable, html } from "./dom.js";
import { entryOf } from "./episode.js";
import { valueText } from "./format.js";
import { actionValue } from "./values.js";

/** @typedef {import("./learner.js").Learner} Learner */
/**
 * The learner's mean estimate for the actions with one label, over the states of one row.
 * @typedef {object} ActionSummary
 * @property {string} name
 * @property {boolean} isTried
 * @property {number} estimate
 * @property {number} share How often it is the learner's choice.
 * @property {number} exact
 */

/**
 * @param {GameTable} table
 * @param {Learner} learner
 */
export function tableOfEstimates(table, learner) {
  const isStale = learner.table !== null && learner.table !== table;
  // An estimate is comparable with an exact value only in a fully observed game with no horizon.
  const hasExact =
    table.horizon === null &&
    table.learnerDiscount === table.gamma &&
    new Set(table.observations).size === table.observations.length;
  const rows = statesByRow(table).map(({ situation, states }) => {
    const summaries = summarizeActions(table, learner, states);
    const highest = Math.max(...summaries.map(({ estimate }) => estimate));
    const usual = summaries.find(({ share, estimate }) => share > 0.5 && estimate === highest);
    const chips = summaries.map(({ name, isTried, estimate, exact }) =>
      html(
        "span",
        { class: name === usual?.name ? "chip chosen" : "chip" },
        `${name} `,
        html(isStale ? "s" : "b", {}, isTried ? valueText(table, estimate) : "untried"),
        ...(hasExact ? [" ", html("small", {}, `exact ${valueText(table, exact)}`)] : []),
      ),
    );
    const mostly = usual && usual.share < 1 - 1e-9 ? "Mostly: " : "";
    const estimates = html("span", { class: "chips" }, ...chips.flatMap((chip) => [chip, " "]));
    return [situation, estimates, usual ? `${mostly}${usual.name}` : "Undecided"];
  });
  if (!rows.length) return html("p", { class: "note" }, "The learner has no choice to show here.");
  const caption = isStale
    ? `These estimates are out of date. It learned them under “${learner.table?.name}”.`
    : "What it has learned, by its own estimates";
  const estimates = dataTable(caption, ["Situation", "It expects", "It chooses"], rows);
  return html("div", {}, estimates, html("p", { class: "note" }, table.rowsNote));
}

/**
 * Returns the rows in order, each with one state for each observation that belongs to it.
 * @param {GameTable} table
 */
function statesByRow(table) {
  /** @type {Map<string, EstimateRow & { states: number[] }>} */
  const rows = new Map();
  const seen = new Set();
  table.observations.forEach((observation, state) => {
    const row = entryOf(table.estimateRows, state);
    if (!row || seen.has(observation)) return;
    seen.add(observation);
    const key = `${row.order} ${row.situation}`;
    if (!rows.has(key)) rows.set(key, { ...row, states: [] });
    rows.get(key)?.states.push(state);
  });
  return [...rows.values()].sort((first, second) => first.order - second.order);
}

/**
 * Averages the estimates over these states, weighted by the learner's visits to each. Where several
 * actions of a state have the same label, the one with the highest estimate counts.
 * @param {GameTable} table
 * @param {Learner} learner
 * @param {number[]} states
 */
function summarizeActions(table, learner, states) {
  /** @type {Map<string, ActionSummary>} */
  const summaries = new Map();
  const visits = states.reduce((sum, state) => sum + learner.rowAt(table, state).visits, 0);
  for (const state of states) {
    const qRow = learner.rowAt(table, state);
    const [weight, greedyActions] = [qRow.visits / (visits || 1), qRow.greedyActions()];
    const names = entryOf(table.estimateRows, state)?.actions ?? [];
    for (const name of new Set(qRow.allowed.map((action) => names[action] ?? ""))) {
      const actions = qRow.allowed.filter((action) => (names[action] ?? "") === name);
      const exact = actionValue(table, state, actions[0], 0);
      const summary = summaries.get(name) ?? { name, isTried: false, estimate: 0, share: 0, exact };
      summaries.set(name, summary);
      const chosen = actions.filter((action) => greedyActions.includes(action));
      if (actions.some((action) => qRow.tries[action])) summary.isTried = true;
      summary.estimate += weight * Math.max(...actions.map((action) => qRow.estimates[action]));
      summary.share += (weight * chosen.length) / greedyActions.length;
    }
  }
  return [...summaries.values()];
}
