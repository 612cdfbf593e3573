// A table of what the learner has learned, by kind of situation.

import { dataTable, html } from "./dom.js";
import { valueText } from "./format.js";
import { entryOf } from "./player.js";
import { actionValue } from "./values.js";

/** @typedef {import("./learner.js").Learner} Learner */
/**
 * What the learner holds about the actions of one name, in the states of one topic.
 * @typedef {object} Belief
 * @property {string} name
 * @property {boolean} isTried
 * @property {number} estimate
 * @property {number} share How often it is the learner's choice.
 * @property {number} exact
 */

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
  const rows = statesByTopic(table).map(({ situation, states }) => {
    const beliefs = beliefsIn(table, learner, states);
    const highest = Math.max(...beliefs.map(({ estimate }) => estimate));
    const habit = beliefs.find(({ share, estimate }) => share > 0.5 && estimate === highest);
    const chips = beliefs.map(({ name, isTried, estimate, exact }) =>
      html(
        "span",
        { class: name === habit?.name ? "chip chosen" : "chip" },
        `${name} `,
        html(isStale ? "s" : "b", {}, isTried ? valueText(table, estimate) : "untried"),
        ...(hasExact ? [" ", html("small", {}, `exact ${valueText(table, exact)}`)] : []),
      ),
    );
    const mostly = habit && habit.share < 1 - 1e-9 ? "Mostly: " : "";
    const estimates = html("span", { class: "chips" }, ...chips.flatMap((chip) => [chip, " "]));
    return [situation, estimates, habit ? `${mostly}${habit.name}` : "Undecided"];
  });
  if (!rows.length) return html("p", { class: "note" }, "The learner has no choice to show here.");
  const caption = isStale
    ? `These estimates are out of date. It learned them under “${learner.table?.name}”.`
    : "What it has learned, by its own estimates";
  const estimates = dataTable(caption, ["Situation", "It expects", "It chooses"], rows);
  return html("div", {}, estimates, html("p", { class: "note" }, table.rowsNote));
}

/**
 * Each topic with its states, of which there is one for each observation.
 * @param {Table} table
 */
export function statesByTopic(table) {
  /** @type {Map<string, Topic & { states: number[] }>} */
  const topics = new Map();
  const seen = new Set();
  table.observations.forEach((observation, state) => {
    const topic = entryOf(table.topics, state);
    if (!topic || seen.has(observation)) return;
    seen.add(observation);
    const key = `${topic.place} ${topic.situation}`;
    if (!topics.has(key)) topics.set(key, { ...topic, states: [] });
    topics.get(key)?.states.push(state);
  });
  return [...topics.values()].sort((first, second) => first.place - second.place);
}

/**
 * A state counts as often as the learner has met it, with the same weight for all of its actions.
 * Of its actions with one name, the one that the learner would take stands for all.
 * @param {Table} table
 * @param {Learner} learner
 * @param {number[]} states
 */
function beliefsIn(table, learner, states) {
  /** @type {Map<string, Belief>} */
  const beliefs = new Map();
  const visits = states.reduce((sum, state) => sum + learner.knowledgeAt(table, state).visits, 0);
  for (const state of states) {
    const known = learner.knowledgeAt(table, state);
    const [weight, favourites] = [known.visits / (visits || 1), known.favourites()];
    const names = entryOf(table.topics, state)?.actions ?? [];
    for (const name of new Set(known.allowed.map((action) => names[action] ?? ""))) {
      const actions = known.allowed.filter((action) => (names[action] ?? "") === name);
      const exact = actionValue(table, state, actions[0], 0);
      const belief = beliefs.get(name) ?? { name, isTried: false, estimate: 0, share: 0, exact };
      beliefs.set(name, belief);
      const chosen = actions.filter((action) => favourites.includes(action));
      if (actions.some((action) => known.tries[action])) belief.isTried = true;
      belief.estimate += weight * Math.max(...actions.map((action) => known.estimates[action]));
      belief.share += (weight * chosen.length) / favourites.length;
    }
  }
  return [...beliefs.values()];
}
