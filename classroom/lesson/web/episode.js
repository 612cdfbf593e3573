// Reads a game's table, and plays episodes of it.

import { drawIndex } from "./random.js";

export const END = -1;

/**
 * @template Entry
 * @param {Pooled<Entry>} list
 * @param {number} index
 */
export function entryOf(list, index) {
  return list.distinct[list.index[index]];
}

/** @param {GameTable} table */
export function actionCount(table) {
  return table.choices.distinct[0].length;
}

/** @type {(table: GameTable, state: number, action: number) => TableMove} */
export const moveOf = (table, state, action) =>
  entryOf(table.moves, state * actionCount(table) + action);

/**
 * Returns each action's first label, or null for an action that is never offered.
 * @param {GameTable} table
 */
export function actionNames({ choices: { distinct } }) {
  return distinct[0].map((_, action) => distinct.find((row) => row[action])?.[action] ?? null);
}

/** @type {(table: GameTable, state: number) => number[]} */
export const allowedActions = (table, state) =>
  entryOf(table.choices, state).flatMap((label, action) => (label === null ? [] : [action]));

/** @type {(table: GameTable, node: number) => number[]} */
export const statesOf = ({ firstState }, node) =>
  Array.from({ length: firstState[node + 1] - firstState[node] }, (_, i) => firstState[node] + i);

/** @type {(table: GameTable, node: number, random: RandomStream) => number} */
const drawState = (table, node, random) => {
  const first = table.firstState[node];
  const count = table.firstState[node + 1] - first;
  return first + drawIndex(count, (index) => entryOf(table.arrival, first + index), random);
};

/** @type {(table: GameTable, random: RandomStream) => number} */
export const drawStart = (table, random) => {
  const drawn = drawIndex(table.start.length, (index) => table.start[index][0], random);
  return drawState(table, table.start[drawn][1], random);
};

/** @type {(table: GameTable, branch: Branch, random: RandomStream) => Step} */
export const stepAlong = (table, [, node, reward, outcome], random) => ({
  state: node === END ? END : drawState(table, node, random),
  reward,
  outcome: table.outcomes[outcome],
});

/** @type {Map<string, Dealer<unknown>>} A game with hidden state adds its own dealer. */
export const dealers = new Map();

dealers.set("web/episode", (table, random) => ({
  secret: null,
  start: drawStart(table, random),
  play(state, action) {
    const { branches } = moveOf(table, state, action);
    const drawn = drawIndex(branches.length, (index) => branches[index][0], random);
    return stepAlong(table, branches[drawn], random);
  },
}));

/** One game, from its start to its end. */
export class Episode {
  /**
   * @param {GameTable} table
   * @param {RandomStream} random
   */
  constructor(table, random) {
    const dealer = dealers.get(table.dealer);
    if (!dealer) throw new Error(`no script adds the dealer ${table.dealer}`);
    this.table = table;
    this.deal = dealer(table, random);
    this.state = this.deal.start;
    this.step = 0;
    this.score = 0;
    this.discount = 1; // Of the next reward.
    this.ended = false;
  }

  /** @param {number} action */
  play(action) {
    const step = this.deal.play(this.state, action);
    this.score += this.discount * step.reward;
    this.discount *= this.table.gamma;
    this.step += 1;
    this.ended = step.state === END || this.step === this.table.horizon;
    if (step.state !== END) this.state = step.state;
    return step;
  }
}

/** @type {(table: GameTable, strategy: Strategy) => Policy} */
export const policyOf =
  ({ horizon }, { policies }) =>
  (state, step) => {
    const stepsLeft = horizon === null ? Infinity : horizon - step;
    return entryOf(policies[Math.min(stepsLeft, policies.length) - 1], state);
  };

/**
 * Plays one game and returns its score, or null if it does not end in time.
 * @param {GameTable} table
 * @param {Policy} policy
 * @param {RandomStream} random
 */
export function scoreOfOneGame(table, policy, random) {
  const episode = new Episode(table, random);
  while (!episode.ended && episode.step < table.mostSteps) {
    const chances = policy(episode.state, episode.step);
    episode.play(drawIndex(chances.length, (action) => chances[action], random));
  }
  return episode.ended || !table.mustEnd ? episode.score : null;
}
