// Tabular Q-learning and SARSA, with epsilon-greedy exploration.

import { actionCount, allowedActions, END, Episode } from "./episode.js";

// A training game is cut off after this many steps, or after one per state if that is more.
const CUTOFF = 300;
// When the game changes, the step size is set back to where it was after this many updates.
const MOST_OLD_TRIES = 20;

/**
 * @typedef {object} Hyperparameters
 * @property {(visits: number) => number} epsilon The chance of a random action in a state.
 * @property {(tries: number) => number} stepSize
 * @property {boolean} [isSarsa] Whether the target uses the next action instead of the best one.
 */

/** @type {Hyperparameters} An estimate is then a mean that gives recent targets more weight. */
const DECAYING = {
  epsilon: (visits) => 3 / Math.sqrt(visits),
  stepSize: (tries) => 6 / (tries + 5),
};

/** One observation's row of the Q-table: each action's estimate, and how often it was tried. */
class QRow {
  /**
   * @param {GameTable} table
   * @param {number} state
   * @param {Hyperparameters} parameters
   */
  constructor(table, state, parameters) {
    this.parameters = parameters;
    this.allowed = allowedActions(table, state);
    /** @type {() => number[]} */
    const zeros = () => Array(actionCount(table)).fill(0);
    this.estimates = zeros();
    this.tries = zeros();
    this.oldTries = zeros(); // Those from before the game changed.
    this.visits = 0;
  }

  bestEstimate() {
    let best = -Infinity;
    for (const action of this.allowed) best = Math.max(best, this.estimates[action]);
    return best;
  }

  greedyActions() {
    const best = this.bestEstimate();
    return this.allowed.filter((action) => this.estimates[action] === best);
  }

  /** @param {RandomStream} random */
  choose(random) {
    this.visits += 1;
    const explores = random() < this.parameters.epsilon(this.visits);
    const options = explores ? this.allowed : this.greedyActions();
    return options[Math.floor(random() * options.length)];
  }

  /**
   * @param {number} action
   * @param {number} target
   */
  update(action, target) {
    this.tries[action] += 1;
    const stepSize = this.parameters.stepSize(this.tries[action] + this.oldTries[action]);
    this.estimates[action] += stepSize * (target - this.estimates[action]);
  }

  restartSchedules() {
    this.oldTries = this.oldTries.map((old, i) => Math.min(old + this.tries[i], MOST_OLD_TRIES));
    this.tries.fill(0);
    this.visits = 0;
  }
}

export class Learner {
  /** @param {RandomStream} random */
  constructor(random, parameters = DECAYING) {
    this.random = random;
    this.parameters = parameters;
    /** @type {GameTable | null} The game that it last played. */
    this.table = null;
    this.games = 0;
    /** @type {Map<number, QRow>} By observation. */
    this.rows = new Map();
  }

  /**
   * @param {GameTable} table
   * @param {number} state
   */
  rowAt(table, state) {
    let row = this.rows.get(table.observations[state]);
    if (!row) {
      row = new QRow(table, state, this.parameters);
      this.rows.set(table.observations[state], row);
    }
    return row;
  }

  /**
   * Plays one game and returns its score. Each step moves Q(s, a) towards r + gamma * Q(s', a'),
   * where a' is the greedy action for Q-learning, and the next action played for SARSA.
   * @param {GameTable} table
   */
  trainOneGame(table) {
    // When the game changes, the estimates are kept, but exploration and step sizes start again.
    if (table !== this.table) for (const row of this.rows.values()) row.restartSchedules();
    this.table = table;
    this.games += 1;
    const { random } = this;
    const cutoff = Math.min(table.mostSteps, Math.max(CUTOFF, table.observations.length));
    const episode = new Episode(table, random);
    /** @type {number | undefined} */
    let nextAction;
    while (!episode.ended && episode.step < cutoff) {
      const row = this.rowAt(table, episode.state);
      const action = nextAction ?? row.choose(random);
      const { state, reward } = episode.play(action);
      let nextValue = 0;
      if (state !== END) {
        const nextRow = this.rowAt(table, state);
        if (this.parameters.isSarsa) {
          nextAction = nextRow.choose(random);
          nextValue = nextRow.estimates[nextAction];
        } else nextValue = nextRow.bestEstimate();
      }
      row.update(action, reward + table.learnerDiscount * nextValue);
    }
    return episode.score;
  }

  /**
   * Returns the epsilon-greedy policy of the present estimates. Ties are split evenly.
   * @param {GameTable} table
   * @returns {Policy}
   */
  policy(table, epsilon = 0) {
    const chances = table.observations.map((_, state) => {
      const row = this.rowAt(table, state);
      const greedyActions = row.greedyActions();
      return row.estimates.map(
        (_, action) =>
          ((1 - epsilon) * +greedyActions.includes(action)) / greedyActions.length +
          (epsilon * +row.allowed.includes(action)) / row.allowed.length,
      );
    });
    return (state) => chances[state];
  }

  /**
   * Returns the estimates of each state that the learner has acted in.
   * @param {GameTable} table
   */
  actionValues(table) {
    return table.observations.map((_, state) => {
      const { visits, estimates } = this.rowAt(table, state);
      return visits ? estimates : null;
    });
  }
}
