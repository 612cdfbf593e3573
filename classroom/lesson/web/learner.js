// Q-learning and SARSA. A learner is told what it sees, which actions it may take, and its rewards.

import { END, Episode, entryOf } from "./player.js";

// A game is left after this many steps, unless it has more states than that to pass through.
const PATIENCE = 300;
// In a game that has changed, an old estimate counts as no more than this many tries.
const OLD_TRIES = 20;

/**
 * @typedef {object} Method
 * @property {(visits: number) => number} exploration The chance that it acts at random.
 * @property {(tries: number) => number} stepSize
 * @property {boolean} [isSarsa] Whether it learns from the next action, and not from the best one.
 */

/** @type {Method} It explores less and less, and an estimate is a mean that favours later games. */
const SETTLING = {
  exploration: (visits) => 3 / Math.sqrt(visits),
  stepSize: (tries) => 6 / (tries + 5),
};

/** What the learner holds about one observation. */
class Knowledge {
  /**
   * @param {(string | null)[]} choices
   * @param {Method} method
   */
  constructor(choices, method) {
    this.method = method;
    this.allowed = choices.flatMap((words, action) => (words === null ? [] : [action]));
    this.estimates = choices.map(() => 0);
    this.tries = choices.map(() => 0);
    this.oldTries = choices.map(() => 0);
    this.visits = 0;
  }

  bestEstimate() {
    let best = -Infinity;
    for (const action of this.allowed) best = Math.max(best, this.estimates[action]);
    return best;
  }

  favourites() {
    const best = this.bestEstimate();
    return this.allowed.filter((action) => this.estimates[action] === best);
  }

  /** @param {Random} random */
  choose(random) {
    this.visits += 1;
    const explores = random() < this.method.exploration(this.visits);
    const options = explores ? this.allowed : this.favourites();
    return options[Math.floor(random() * options.length)];
  }

  /**
   * @param {number} action
   * @param {number} target
   */
  update(action, target) {
    this.tries[action] += 1;
    const stepSize = this.method.stepSize(this.tries[action] + this.oldTries[action]);
    this.estimates[action] += stepSize * (target - this.estimates[action]);
  }

  unsettle() {
    this.oldTries = this.tries.map((tries, at) => Math.min(tries + this.oldTries[at], OLD_TRIES));
    this.tries.fill(0);
    this.visits = 0;
  }
}

export class Learner {
  /** @param {Random} random */
  constructor(random, method = SETTLING) {
    this.random = random;
    this.method = method;
    /** @type {Table | null} The game that it last played. */
    this.table = null;
    this.games = 0;
    /** @type {Map<number, Knowledge>} By observation. */
    this.knowledge = new Map();
  }

  /**
   * @param {Table} table
   * @param {number} state
   */
  knowledgeAt(table, state) {
    let known = this.knowledge.get(table.observations[state]);
    if (!known) {
      known = new Knowledge(entryOf(table.choices, state), this.method);
      this.knowledge.set(table.observations[state], known);
    }
    return known;
  }

  /**
   * Plays one game, learns from each step, and returns the score.
   * @param {Table} table
   */
  practise(table) {
    // In another game it keeps its estimates, but explores and learns as fast as it did at first.
    if (table !== this.table) for (const known of this.knowledge.values()) known.unsettle();
    this.table = table;
    this.games += 1;
    const { random } = this;
    const steps = Math.min(table.mostSteps, Math.max(PATIENCE, table.observations.length));
    const episode = new Episode(table, random);
    /** @type {number | undefined} */
    let next;
    while (!episode.ended && episode.step < steps) {
      const known = this.knowledgeAt(table, episode.state);
      const action = next ?? known.choose(random);
      const { state, reward } = episode.play(action);
      let later = 0;
      if (state !== END) {
        const ahead = this.knowledgeAt(table, state);
        next = this.method.isSarsa ? ahead.choose(random) : undefined;
        later = next === undefined ? ahead.bestEstimate() : ahead.estimates[next];
      }
      known.update(action, reward + table.learnerDiscount * later);
    }
    return episode.score;
  }

  /**
   * How it would play now, if it explored with this chance. Ties are split evenly.
   * @param {Table} table
   * @returns {Policy}
   */
  policy(table, exploration = 0) {
    const chances = table.observations.map((_, state) => {
      const known = this.knowledgeAt(table, state);
      const favourites = known.favourites();
      return known.estimates.map(
        (_, action) =>
          ((1 - exploration) * +favourites.includes(action)) / favourites.length +
          (exploration * +known.allowed.includes(action)) / known.allowed.length,
      );
    });
    return (state) => chances[state];
  }

  /**
   * Its estimates in each state that it has acted in.
   * @param {Table} table
   */
  actionValues(table) {
    return table.observations.map((_, state) => {
      const { visits, estimates } = this.knowledgeAt(table, state);
      return visits ? estimates : null;
    });
  }
}
