const NORMAL_QUANTILE = 1.96;
// By Chebyshev's inequality, this many standard errors hold 95% of any distribution.
const MOST_STANDARD_ERRORS = Math.sqrt(20);
// By count: the Poisson mean at which that many rare events, or more, have the chance 5%.
const LOWEST_MEANS = [0, 0.0512, 0.355, 0.817];

/** The scores of some games. */
export class Sample {
  constructor() {
    this.games = 0;
    this.total = 0;
  }

  get mean() {
    return this.games ? this.total / this.games : 0;
  }

  /** @param {number} score */
  add(score) {
    this.games += 1;
    this.total += score;
  }

  /**
   * Wilson's 95% interval for a chance of winning. That one is too narrow after only a few wins or
   * losses, so there it is widened to the Poisson bound.
   * @returns {[number, number]}
   */
  winInterval() {
    const { games, total } = this;
    const pull = NORMAL_QUANTILE ** 2 / games;
    /** @param {number} count */
    const lowest = (count) => {
      const share = count / games;
      const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4);
      const wilson = Math.max(0, (share + pull / 2 - reach) / (1 + pull));
      return Math.min(wilson, (LOWEST_MEANS[count] ?? count) / games);
    };
    return [lowest(total), 1 - lowest(games - total)];
  }

  /**
   * A 95% interval for a mean score, from its true spread. Where a rare large reward makes the mean
   * move in jumps, the normal interval is too narrow, so it gets a continuity correction: half the
   * gap between the two scores of a game that has only two, and the same spread.
   * @param {Spread} spread
   * @returns {[number, number]}
   */
  meanInterval({ deviation, kurtosis }) {
    const { games, mean } = this;
    const standardErrors = NORMAL_QUANTILE + Math.sqrt((kurtosis + 3) / games) / 2;
    const reach = (Math.min(standardErrors, MOST_STANDARD_ERRORS) * deviation) / Math.sqrt(games);
    return [mean - reach, mean + reach];
  }
}
