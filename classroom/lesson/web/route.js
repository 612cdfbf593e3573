// The path that a learner's favourite moves take across a map.

import { END, moveOf } from "./player.js";
import { greedyChoices } from "./values.js";

/** @type {(table: Table, state: number, action: number) => Branch | undefined} */
const likelyBranch = (table, state, action) =>
  moveOf(table, state, action).branches.find(([chance]) => chance > 0.5);

/**
 * Whether the game has one start, from which a move leads somewhere else more often than not.
 * @type {(table: Table, map: GameMap) => boolean}
 */
export const hasRoutes = (table, map) => {
  const [[, start], ...others] = table.start;
  const leaves = (/** @type {number} */ action) =>
    (likelyBranch(table, start, action)?.[1] ?? start) !== start;
  return !others.length && map.arrows.some((_, action) => leaves(action));
};

/**
 * Where the first of the best actions leads from the start, while one outcome is likelier than not.
 * It `isTrapped` if it comes back to a cell, and chance has no way to break that circle.
 * @param {Table} table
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
  const circle = [...chances.values()].slice([...chances.keys()].indexOf(state));
  return { places: [...places, map.places[state]], isTrapped: Math.min(...circle) === 1 };
}
