import { recall, remember } from "./memory.js";
import { Episode } from "./player.js";
import { randomStream } from "./random.js";

/** The student's games of one table. A seed and the moves are all it takes to play them again. */
export class Series {
  /**
   * @param {Table} table
   * @param {string} name What it is remembered by.
   * @param {number} seed It is used unless an earlier one is remembered.
   */
  constructor(table, name, seed) {
    this.table = table;
    this.name = name;
    /** @type {{ seed: number, games: number[][] }} The last game is the present one. */
    this.record = recall(name, { seed, games: [[]] });
    remember(name, this.record);
  }

  /** The number of the present game, from 1. */
  get game() {
    return this.record.games.length;
  }

  /** Each game has a stream of its own, so that it does not depend on how earlier ones went. */
  deal(game = this.game) {
    return new Episode(this.table, randomStream(this.record.seed + game));
  }

  actionsOf(game = this.game) {
    return this.record.games[game - 1];
  }

  /** @param {number} action */
  addAction(action) {
    this.actionsOf().push(action);
    remember(this.name, this.record);
  }

  addGame() {
    this.record.games.push([]);
    remember(this.name, this.record);
  }
}
