// Traces a learner's greedy path across a map.

import { END, moveOf } from "./episode.js";
import { greedyChoices } from "./values.js";

/** @type {(table: GameTable, state: number, action: number) => Branch | undefined} */
const likelyBranch = (table, state, action) =>
  moveOf(table, state, action).branches.find(([chance]) => chance > 0.5);

/**
 * Whether the game has one start, from which a move leads somewhere else more often than not.
 * @type {(table: GameTable, map: GameMap) => boolean}
 */
export const hasRoutes = (table, map) => {
  const [[, start], ...others] = table.start;
  const leaves = (/** @type {number} */ action) =>
    (likelyBranch(table, start, action)?.[1] ?? start) !== start;
  return !others.length && map.arrows.some((_, action) => leaves(action));
};

/**
 * Follows the first greedy action from the start, for as long as one outcome has a chance over 1/2.
 * The route `isTrapped` if it enters a cycle whose steps are all certain.
 * @param {GameTable} table
 * @param {GameMap} map
 * @param {ActionValues} actionValues
 */
export function routeOf(table, map, actionValues) {
  const choices = greedyChoices(table, actionValues);
  /** @type {Place[]} */
  const places = [];
  /** @type {Map<number, number>} For each state on the way, in order, the chance of its step. */
  const chances = new Map();
  let [[, state]] = table.start;
  while (!chances.has(state)) {
    places.push(map.places[state]);
    const action = choices[state]?.best[0];
    const branch = action === undefined ? undefined : likelyBranch(table, state, action);
    if (!branch) return { places, isTrapped: false };
    const [chance, next, , outcome] = branch;
    if (next === END) {
      const { place } = /** @type {{ place: Place }} */ (table.outcomes[outcome]);
      return { places: [...places, place], isTrapped: false };
    }
    chances.set(state, chance);
    state = next;
  }
  const cycle = [...chances.values()].slice([...chances.keys()].indexOf(state));
  return { places: [...places, map.places[state]], isTrapped: Math.min(...cycle) === 1 };
}
