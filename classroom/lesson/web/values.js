// Computes exact values from a game's table: Bellman backups and policy evaluation.

import { allowedActions, END, entryOf, moveOf } from "./episode.js";
import { counted, valueName } from "./format.js";

const MOST_GRADED_STEPS = 2000;

/**
 * Returns a move's Bellman backup: the mean of reward + gamma * value(next node).
 * @type {(move: TableMove, gamma: number, valueAt: (node: number) => number) => number}
 */
const backUp = ({ branches }, gamma, valueAt) =>
  branches.reduce(
    (sum, [chance, node, reward]) =>
      sum + chance * (reward + (node === END ? 0 : gamma * valueAt(node))),
    0,
  );

/**
 * Returns Q*(state, action) after this many steps of the game.
 * @type {(table: GameTable, state: number, action: number, step: number) => number}
 */
export const actionValue = (table, state, action, step) => {
  const stepsLeft = table.horizon === null ? Infinity : table.horizon - step - 1;
  const values = table.nodeValues[Math.min(stepsLeft, table.nodeValues.length) - 1];
  return backUp(moveOf(table, state, action), table.gamma, (node) =>
    stepsLeft === 0 ? 0 : (values[node] ?? -Infinity),
  );
};

/**
 * Does one sweep of value iteration with the learner's discount, on a game whose nodes are its
 * states. It takes the states' values, and returns the action values that follow from them.
 * @type {(table: GameTable, values: number[]) => number[][]}
 */
export const sweep = (table, values) =>
  values.map((_, state) =>
    entryOf(table.choices, state).map((label, action) =>
      label === null
        ? -Infinity
        : backUp(moveOf(table, state, action), table.learnerDiscount, (next) => values[next]),
    ),
  );

/** @type {(table: GameTable, actionValues: ActionValues) => (GreedyChoice | null)[]} By state. */
export const greedyChoices = (table, actionValues) =>
  actionValues.map((values, state) => {
    if (!values) return null;
    const allowed = allowedActions(table, state);
    const value = Math.max(...allowed.map((action) => values[action]));
    const best = allowed.filter((action) => values[action] >= value - 1e-10 * Math.abs(value));
    return { value, best: best.length === allowed.length && best.length > 1 ? [] : best };
  });

/**
 * Returns the page's name for what `policyValue` computes.
 * @param {GameTable} table
 */
export function gradeName(table) {
  const isCutOff = table.mostSteps > MOST_GRADED_STEPS;
  const limit = isCutOff ? ` within ${counted(MOST_GRADED_STEPS, "step")}` : "";
  return `exact ${valueName(table)}${limit}`;
}

/**
 * Returns a policy's exact mean score, by propagating the nodes' discounted occupancy forwards.
 * @param {GameTable} table
 * @param {Policy} policy
 */
export function policyValue(table, policy) {
  let occupancy = new Map(table.start.map(([chance, node]) => [node, chance]));
  let value = 0;
  const steps = Math.min(table.mostSteps, MOST_GRADED_STEPS);
  for (let step = 0; step < steps && occupancy.size; step++) {
    /** @type {Map<number, number>} */
    const nextOccupancy = new Map();
    for (const [node, nodeChance] of occupancy) {
      for (let state = table.firstState[node]; state < table.firstState[node + 1]; state++) {
        const stateChance = nodeChance * entryOf(table.arrival, state);
        policy(state, step).forEach((actionChance, action) => {
          if (actionChance === 0) return;
          for (const [chance, next, reward] of moveOf(table, state, action).branches) {
            const flow = stateChance * actionChance * chance;
            value += flow * reward;
            if (next === END) continue;
            nextOccupancy.set(next, (nextOccupancy.get(next) ?? 0) + flow * table.gamma);
          }
        });
      }
    }
    occupancy = nextOccupancy;
  }
  return value;
}
