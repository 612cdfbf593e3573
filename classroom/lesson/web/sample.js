const NORMAL_QUANTILE = 1.96;
const FEWEST_FOR_INTERVAL = 30;

/** The scores of some games. */
export class Sample {
  constructor() {
    this.games = 0;
    this.total = 0;
    this.squaredDeviations = 0;
  }

  get mean() {
    return this.games ? this.total / this.games : 0;
  }

  /** @param {number} score */
  add(score) {
    const before = this.mean;
    this.games += 1;
    this.total += score;
    this.squaredDeviations += (score - before) * (score - this.mean);
  }

  /**
   * A 95% interval for the true mean: Wilson's for wins, and else the normal one. It is null
   * where the scores are too few, or too alike, to show their spread.
   * @param {boolean} countsWins
   * @returns {[number, number] | null}
   */
  interval(countsWins) {
    const { games, mean, squaredDeviations } = this;
    if (countsWins) {
      const pull = NORMAL_QUANTILE ** 2 / games;
      const reach = Math.sqrt(pull * mean * (1 - mean) + pull ** 2 / 4);
      return [(mean + pull / 2 - reach) / (1 + pull), (mean + pull / 2 + reach) / (1 + pull)];
    }
    if (games < FEWEST_FOR_INTERVAL || squaredDeviations <= 1e-20 * games * mean ** 2) return null;
    const reach = NORMAL_QUANTILE * Math.sqrt(squaredDeviations / (games - 1) / games);
    return [mean - reach, mean + reach];
  }
}
