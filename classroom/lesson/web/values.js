// Exact values that follow from a table.

import { counted, valueName } from "./format.js";
import { END, entryOf, moveOf } from "./player.js";

const MOST_GRADED_STEPS = 2000;

/**
 * The value of an action at this step, if best play follows it.
 * @param {Table} table
 * @param {number} state
 * @param {number} action
 * @param {number} step
 */
export function actionValue(table, state, action, step) {
  const stepsLeft = table.horizon === null ? Infinity : table.horizon - step - 1;
  const worth = table.worth[Math.min(stepsLeft, table.worth.length) - 1];
  let value = 0;
  for (const [chance, node, reward] of moveOf(table, state, action).branches) {
    const later = node === END || stepsLeft === 0 ? 0 : (worth[node] ?? -Infinity);
    value += chance * (reward + table.gamma * later);
  }
  return value;
}

/**
 * The steps that `policyValue` counts, if a game can outlast them.
 * @param {Table} table
 */
function gradingCutoff(table) {
  return table.mostSteps > MOST_GRADED_STEPS ? MOST_GRADED_STEPS : null;
}

/**
 * What `policyValue` gives, in words.
 * @param {Table} table
 */
export function gradeName(table) {
  const cutoff = gradingCutoff(table);
  return `exact ${valueName(table)}${cutoff ? ` within ${counted(cutoff, "step")}` : ""}`;
}

/**
 * One sweep of value iteration, with the learner's discount, where each node is one state.
 * It gives each action's value in each state, from these values of the states.
 * @param {Table} table
 * @param {number[]} values
 */
export function sweep(table, values) {
  return values.map((_, state) =>
    entryOf(table.choices, state).map((words, action) =>
      words === null
        ? -Infinity
        : moveOf(table, state, action).branches.reduce(
            (sum, [chance, next, reward]) =>
              sum + chance * (reward + (next === END ? 0 : table.learnerDiscount * values[next])),
            0,
          ),
    ),
  );
}

/** @type {(table: Table, actionValues: ActionValues) => (Choice | null)[]} By state. */
export const greedyChoices = (table, actionValues) =>
  actionValues.map((values, state) => {
    if (!values) return null;
    const allowed = entryOf(table.choices, state).flatMap((words, action) =>
      words === null ? [] : [action],
    );
    const value = Math.max(...allowed.map((action) => values[action]));
    const best = allowed.filter((action) => values[action] >= value - 1e-10 * Math.abs(value));
    return { value, best: best.length === allowed.length && best.length > 1 ? [] : best };
  });

/**
 * A policy's mean score, found by following the chance of every node from step to step.
 * @param {Table} table
 * @param {Policy} policy
 */
export function policyValue(table, policy) {
  let reach = new Map(table.start.map(([chance, node]) => [node, chance]));
  let value = 0;
  const steps = gradingCutoff(table) ?? table.mostSteps;
  for (let step = 0; step < steps && reach.size; step++) {
    /** @type {Map<number, number>} */
    const ahead = new Map();
    for (const [node, nodeChance] of reach) {
      for (let state = table.firstState[node]; state < table.firstState[node + 1]; state++) {
        const stateChance = nodeChance * entryOf(table.arrival, state);
        policy(state, step).forEach((actionChance, action) => {
          if (actionChance === 0) return;
          for (const [chance, next, reward] of moveOf(table, state, action).branches) {
            const flow = stateChance * actionChance * chance;
            value += flow * reward;
            if (next !== END) ahead.set(next, (ahead.get(next) ?? 0) + flow * table.gamma);
          }
        });
      }
    }
    reach = ahead;
  }
  return value;
}
