// A Q-learner. It is told what it sees, which actions it may take, and its rewards.

import { drawBranch, drawStart, drawState, END, entryOf, moveOf } from "./player.js";

// A game is left after this many steps, unless it has more states than that to pass through.
const PATIENCE = 300;
// After n visits to a situation, it acts at random there with the chance EXPLORATION / sqrt(n).
const EXPLORATION = 3;
// An estimate is a mean in which later games weigh more, so that it can change its mind.
const RECENCY = 6;

/** What the learner holds about one observation. */
class Knowledge {
  /** @param {(string | null)[]} choices */
  constructor(choices) {
    this.allowed = choices.flatMap((words, action) => (words === null ? [] : [action]));
    this.estimates = choices.map(() => 0);
    this.tries = choices.map(() => 0);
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
    const explores = random() < EXPLORATION / Math.sqrt(this.visits);
    const options = explores ? this.allowed : this.favourites();
    return options[Math.floor(random() * options.length)];
  }

  /**
   * @param {number} action
   * @param {number} target
   */
  update(action, target) {
    this.tries[action] += 1;
    const stepSize = RECENCY / (this.tries[action] + RECENCY - 1);
    this.estimates[action] += stepSize * (target - this.estimates[action]);
  }
}

export class Learner {
  /** @param {Random} random */
  constructor(random) {
    this.random = random;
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
      known = new Knowledge(entryOf(table.choices, state));
      this.knowledge.set(table.observations[state], known);
    }
    return known;
  }

  /**
   * Plays one game, and learns from each step.
   * @param {Table} table
   */
  practise(table) {
    const { random } = this;
    const steps = Math.min(table.mostSteps, Math.max(PATIENCE, table.observations.length));
    let state = drawStart(table, random);
    for (let step = 0; step < steps && state !== END; step++) {
      const known = this.knowledgeAt(table, state);
      const action = known.choose(random);
      const [, node, reward] = drawBranch(moveOf(table, state, action), random);
      state = node === END ? END : drawState(table, node, random);
      const later = state === END ? 0 : this.knowledgeAt(table, state).bestEstimate();
      known.update(action, reward + table.learnerDiscount * later);
    }
    this.games += 1;
  }

  /**
   * How it would play now if it stopped exploring. Ties are split evenly.
   * @param {Table} table
   * @returns {Policy}
   */
  greedyPolicy(table) {
    const chances = table.observations.map((_, state) => {
      const known = this.knowledgeAt(table, state);
      const favourites = known.favourites();
      return known.estimates.map((_, action) => +favourites.includes(action) / favourites.length);
    });
    return (state) => chances[state];
  }
}
