// A table of what the learner has learned, by kind of situation.

import { dataTable, html } from "./dom.js";
import { valueText } from "./format.js";
import { entryOf } from "./player.js";
import { actionValue } from "./values.js";

/** @typedef {import("./learner.js").Learner} Learner */
/** @typedef {{ tries: number, estimates: number, chosen: number, weight: number, exact: number }} Sums */

/**
 * @param {Table} table
 * @param {Learner} learner
 */
export function tableOfEstimates(table, learner) {
  const isStale = learner.table !== null && learner.table !== table;
  // An estimate can be held to an exact value only if the learner sees all that matters.
  const hasExact =
    table.horizon === null &&
    table.learnerDiscount === table.gamma &&
    new Set(table.observations).size === table.observations.length;
  const rows = pooledByTopic(table, learner).map(({ situation, visits, actions }) => {
    const chips = [...actions].map(([name, { tries, estimates, chosen, weight, exact }]) => {
      const figure = html(
        isStale ? "s" : "b",
        {},
        tries ? valueText(table, estimates / tries) : "untried",
      );
      const truth = hasExact
        ? [" ", html("small", {}, `exact ${valueText(table, exact / weight)}`)]
        : [];
      return html(
        "span",
        { class: chosen > visits / 2 ? "chip chosen" : "chip" },
        name,
        " ",
        figure,
        ...truth,
      );
    });
    const habit = [...actions].find(([, { chosen }]) => chosen > visits / 2);
    const mostly = habit && habit[1].chosen < visits * (1 - 1e-9) ? "Mostly: " : "";
    const estimates = html("span", { class: "chips" }, ...chips.flatMap((chip) => [chip, " "]));
    return [situation, estimates, habit ? `${mostly}${habit[0]}` : "Undecided"];
  });
  if (!rows.length) return html("p", { class: "note" }, "The learner has no choice to show here.");
  const caption = isStale
    ? `These estimates are out of date. It learned them under “${learner.table?.name}”.`
    : "What it has learned, by its own estimates";
  return dataTable(caption, ["Situation", "It expects", "It chooses"], rows);
}

/**
 * Each observation counts as often as the learner has met it.
 * @param {Table} table
 * @param {Learner} learner
 */
function pooledByTopic(table, learner) {
  /** @type {Map<string, { situation: string, place: number, visits: number, actions: Map<string, Sums> }>} */
  const topics = new Map();
  const counted = new Set();
  table.observations.forEach((observation, state) => {
    const topic = entryOf(table.topics, state);
    if (!topic || counted.has(observation)) return;
    counted.add(observation);
    const { situation, place } = topic;
    const row = topics.get(situation) ?? { situation, place, visits: 0, actions: new Map() };
    topics.set(situation, row);
    const known = learner.knowledgeAt(table, state);
    const favourites = known.favourites();
    row.visits += known.visits;
    for (const action of known.allowed) {
      const name = topic.actions[action] ?? "";
      const sums = row.actions.get(name) ?? {
        tries: 0,
        estimates: 0,
        chosen: 0,
        weight: 0,
        exact: 0,
      };
      row.actions.set(name, sums);
      sums.tries += known.tries[action];
      sums.estimates += known.tries[action] * known.estimates[action];
      const weight = known.tries[action] || 1e-9;
      sums.weight += weight;
      sums.exact += weight * actionValue(table, state, action, 0);
      if (favourites.includes(action)) sums.chosen += known.visits / favourites.length;
    }
  });
  return [...topics.values()].sort((one, other) => one.place - other.place);
}
