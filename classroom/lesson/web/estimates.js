// A table of what the learner has learned, by kind of situation.

import { dataTable, html } from "./dom.js";
import { valueText } from "./format.js";
import { entryOf } from "./player.js";

/** @typedef {import("./learner.js").Learner} Learner */
/** @typedef {{ tries: number, estimates: number, chosen: number }} Sums */

/**
 * @param {Table} table
 * @param {Learner} learner
 */
export function tableOfEstimates(table, learner) {
  const rows = pooledByTopic(table, learner).map(({ situation, visits, actions }) => {
    const chips = [...actions].map(([name, { tries, estimates, chosen }]) => {
      const figure = html("b", {}, tries ? valueText(table, estimates / tries) : "untried");
      return html(
        "span",
        { class: chosen > visits / 2 ? "chip chosen" : "chip" },
        name,
        " ",
        figure,
      );
    });
    const habit = [...actions].find(([, { chosen }]) => chosen > visits / 2);
    const mostly = habit && habit[1].chosen < visits * (1 - 1e-9) ? "Mostly: " : "";
    const estimates = html("span", { class: "chips" }, ...chips.flatMap((chip) => [chip, " "]));
    return [situation, estimates, habit ? `${mostly}${habit[0]}` : "Undecided"];
  });
  if (!rows.length) return html("p", { class: "note" }, "The learner has no choice to show here.");
  const caption = "What it has learned (its own estimates, not exact values)";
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
      const sums = row.actions.get(name) ?? { tries: 0, estimates: 0, chosen: 0 };
      row.actions.set(name, sums);
      sums.tries += known.tries[action];
      sums.estimates += known.tries[action] * known.estimates[action];
      if (favourites.includes(action)) sums.chosen += known.visits / favourites.length;
    }
  });
  return [...topics.values()].sort((one, other) => one.place - other.place);
}
