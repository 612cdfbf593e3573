// Plays any game from its table, with a dealer to draw what is hidden.

import { drawIndex } from "./random.js";

export const END = -1;

/**
 * @template Entry
 * @param {Pooled<Entry>} list
 * @param {number} place
 */
export function entryOf(list, place) {
  return list.distinct[list.index[place]];
}

/** @param {Table} table */
export function actionCount(table) {
  return table.choices.distinct[0].length;
}

/** @type {(table: Table, state: number, action: number) => Move} */
export const moveOf = (table, state, action) =>
  entryOf(table.moves, state * actionCount(table) + action);

/**
 * The words for each action that the game ever offers, as it is first offered.
 * @param {Table} table
 */
export function actionNames({ choices: { distinct } }) {
  return distinct[0].map((_, action) => distinct.find((row) => row[action])?.[action] ?? null);
}

/** @type {(table: Table, node: number) => number[]} */
export const statesOf = ({ firstState }, node) =>
  Array.from({ length: firstState[node + 1] - firstState[node] }, (_, at) => firstState[node] + at);

/** @type {(table: Table, node: number, random: Random) => number} */
const drawState = (table, node, random) => {
  const first = table.firstState[node];
  const count = table.firstState[node + 1] - first;
  return first + drawIndex(count, (index) => entryOf(table.arrival, first + index), random);
};

/** @type {(table: Table, random: Random) => number} */
export const drawStart = (table, random) => {
  const drawn = drawIndex(table.start.length, (index) => table.start[index][0], random);
  return drawState(table, table.start[drawn][1], random);
};

/** @type {(table: Table, branch: Branch, random: Random) => Step} */
export const follow = (table, [, node, reward, outcome], random) => ({
  state: node === END ? END : drawState(table, node, random),
  reward,
  outcome: table.outcomes[outcome],
});

/** @type {Map<string, Dealer<unknown>>} A game that hides something adds its own. */
export const dealers = new Map();

dealers.set("web/player", (table, random) => ({
  secret: null,
  start: drawStart(table, random),
  play(state, action) {
    const { branches } = moveOf(table, state, action);
    const drawn = drawIndex(branches.length, (index) => branches[index][0], random);
    return follow(table, branches[drawn], random);
  },
}));

/** One game, from its start to its end. */
export class Episode {
  /**
   * @param {Table} table
   * @param {Random} random
   */
  constructor(table, random) {
    const dealer = dealers.get(table.dealer);
    if (!dealer) throw new Error(`no script adds the dealer ${table.dealer}`);
    this.table = table;
    this.deal = dealer(table, random);
    this.state = this.deal.start;
    this.step = 0;
    this.score = 0;
    this.weight = 1;
    this.ended = false;
  }

  /** @param {number} action */
  play(action) {
    const step = this.deal.play(this.state, action);
    this.score += this.weight * step.reward;
    this.weight *= this.table.gamma;
    this.step += 1;
    this.ended = step.state === END || this.step === this.table.horizon;
    if (step.state !== END) this.state = step.state;
    return step;
  }
}

/** @type {(table: Table, strategy: Strategy) => Policy} */
export const policyOf =
  ({ horizon }, { policies }) =>
  (state, step) => {
    const stepsLeft = horizon === null ? Infinity : horizon - step;
    return entryOf(policies[Math.min(stepsLeft, policies.length) - 1], state);
  };

/**
 * The score of one game, or null if the game would not end.
 * @param {Table} table
 * @param {Policy} policy
 * @param {Random} random
 */
export function scoreOfOneGame(table, policy, random) {
  const episode = new Episode(table, random);
  while (!episode.ended && episode.step < table.mostSteps) {
    const chances = policy(episode.state, episode.step);
    episode.play(drawIndex(chances.length, (action) => chances[action], random));
  }
  return episode.ended || !table.mustEnd ? episode.score : null;
}
