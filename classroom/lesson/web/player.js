// Plays any game from its table. This is all that the page knows of any rules.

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

/** @type {(table: Table, node: number, random: Random) => number} */
export const drawState = (table, node, random) => {
  const first = table.firstState[node];
  const count = table.firstState[node + 1] - first;
  if (count === 1) return first;
  return first + drawIndex(count, (index) => entryOf(table.arrival, first + index), random);
};

/** @type {(table: Table, random: Random) => number} */
export const drawStart = (table, random) => {
  const drawn = drawIndex(table.start.length, (index) => table.start[index][0], random);
  return drawState(table, table.start[drawn][1], random);
};

/** @type {(move: Move, random: Random) => Branch} */
export const drawBranch = ({ branches }, random) =>
  branches[drawIndex(branches.length, (index) => branches[index][0], random)];

/** One game, from its start to its end. */
export class Episode {
  /**
   * @param {Table} table
   * @param {Random} random
   */
  constructor(table, random) {
    this.table = table;
    this.random = random;
    this.state = drawStart(table, random);
    this.step = 0;
    this.score = 0;
    this.weight = 1;
    this.ended = false;
  }

  /** @param {number} action */
  play(action) {
    const { table, random } = this;
    const branch = drawBranch(moveOf(table, this.state, action), random);
    const [, node, reward] = branch;
    this.score += this.weight * reward;
    this.weight *= table.gamma;
    this.step += 1;
    this.ended = node === END || this.step === table.horizon;
    if (node !== END) this.state = drawState(table, node, random);
    return branch;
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
