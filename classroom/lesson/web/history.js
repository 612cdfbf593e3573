import { Episode } from "./episode.js";
import { randomStream } from "./random.js";
import { recall, remember } from "./storage.js";

/** The student's games of one variant, stored as a seed and the actions so that they replay. */
export class GameHistory {
  /**
   * @param {GameTable} table
   * @param {string} name Its key in the session storage.
   * @param {number} seed It is used unless one is stored already.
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

  /** Starts a game. Each has its own random stream, so it does not depend on earlier games. */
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
