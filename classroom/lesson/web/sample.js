const NORMAL_QUANTILE = 1.96;
// By Chebyshev's inequality, this many standard errors hold 95% of any distribution.
const MOST_STANDARD_ERRORS = Math.sqrt(20);
// For k from 0 to 3: the one-sided 95% lower bound on a Poisson mean, after k events.
const POISSON_LOWER_BOUNDS = [0, 0.0512, 0.355, 0.817];

/** The count and the sum of some games' scores, with confidence intervals for their mean. */
export class ScoreSample {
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
   * Returns Wilson's 95% interval for a chance of winning. After only a few wins or losses that
   * is too narrow, so it is widened to the Poisson bound.
   * @returns {[number, number]}
   */
  winInterval() {
    const { games, total } = this;
    const zSquaredOverN = NORMAL_QUANTILE ** 2 / games;
    /** @param {number} count */
    const lowerBound = (count) => {
      const share = count / games;
      const halfWidth = Math.sqrt(zSquaredOverN * share * (1 - share) + zSquaredOverN ** 2 / 4);
      const wilson = Math.max(0, (share + zSquaredOverN / 2 - halfWidth) / (1 + zSquaredOverN));
      return Math.min(wilson, (POISSON_LOWER_BOUNDS[count] ?? count) / games);
    };
    return [lowerBound(total), 1 - lowerBound(games - total)];
  }

  /**
   * Returns the normal 95% interval for a mean score, from the score's exact standard deviation.
   * A rare large reward makes the mean move in jumps, so it has a continuity correction. That is
   * half of one jump, for a score that takes two values and has this deviation and kurtosis.
   * @param {Spread} spread
   * @returns {[number, number]}
   */
  meanInterval({ deviation, kurtosis }) {
    const { games, mean } = this;
    const standardErrors = NORMAL_QUANTILE + Math.sqrt((kurtosis + 3) / games) / 2;
    const halfWidth =
      (Math.min(standardErrors, MOST_STANDARD_ERRORS) * deviation) / Math.sqrt(games);
    return [mean - halfWidth, mean + halfWidth];
  }
}
