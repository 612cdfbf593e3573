const WORK_PER_FRAME_MS = 30;

/** Runs many games slowly enough to be watched, without freezing the page. */
export class PacedRun {
  /**
   * @param {object} job
   * @param {number} job.games
   * @param {number} job.seconds How long it should take, if the games allow.
   * @param {(share: number) => number} job.dueBy How many games are due by this share of the time.
   * @param {() => void} job.playOne
   * @param {() => void} job.draw
   * @param {() => void} job.finish
   */
  constructor({ games, seconds, dueBy, playOne, draw, finish }) {
    this.isRunning = true;
    this.finish = finish;
    const skipsAnimation = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const start = performance.now();
    let played = 0;

    const frame = () => {
      const now = performance.now();
      const due = skipsAnimation ? games : dueBy(Math.min(1, (now - start) / (1000 * seconds)));
      while (this.isRunning && played < due && performance.now() - now < WORK_PER_FRAME_MS) {
        playOne();
        played += 1;
      }
      if (!this.isRunning) return;
      if (played === games) return this.stop();
      draw();
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }

  stop() {
    if (!this.isRunning) return;
    this.isRunning = false;
    this.finish();
  }
}
