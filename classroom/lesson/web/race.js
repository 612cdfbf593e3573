// The section in which Q-learning and SARSA learn side by side.

import { Chart, rangeAround } from "./chart.js";
import { byClass, dataTable, html } from "./dom.js";
import { capitalized, counted, valueName, valueText } from "./format.js";
import { Learner } from "./learner.js";
import { PacedRun } from "./pacing.js";
import { hasRoutes, routeOf } from "./route.js";
import { discountNote, ValueMaps } from "./value_maps.js";
import { gradeName, policyValue } from "./values.js";

const [EPSILON, STEP_SIZE] = [0.1, 0.25];
const POINTS = 20;

/** One of the two learners, with its mean score in each block of games. */
export class Racer {
  /**
   * @param {GameTable} table
   * @param {boolean} isSarsa
   * @param {RandomStream} random
   */
  constructor(table, isSarsa, random) {
    const parameters = { epsilon: () => EPSILON, stepSize: () => STEP_SIZE, isSarsa };
    this.table = table;
    this.name = isSarsa ? "SARSA" : "Q-learning";
    this.className = isSarsa ? "rival" : "curve";
    this.learner = new Learner(random, parameters);
    this.total = 0;
    /** @type {Point[]} */
    this.points = [];
  }

  playOne() {
    const { table, learner } = this;
    const gamesPerPoint = table.trainingGames / POINTS;
    this.total += learner.trainOneGame(table);
    if (learner.games % gamesPerPoint) return;
    this.points.push([learner.games, this.total / gamesPerPoint]);
    this.total = 0;
  }

  /** Returns the exact values of its epsilon-greedy policy and of its greedy policy. */
  grades() {
    const { table, learner } = this;
    return [EPSILON, 0].map((chance) => policyValue(table, learner.policy(table, chance)));
  }
}

/** @type {(section: HTMLElement, table: GameTable, map: GameMap, random: RandomStream) => void} */
export const setUpRace = (section, table, map, random) => {
  const maps = new ValueMaps(byClass(section, "maps"), table, map);
  const chart = new Chart(byClass(section, "race-chart"));
  const button = byClass(section, "run", HTMLButtonElement);
  const games = table.trainingGames;
  const newRacers = () => [false, true].map((isSarsa) => new Racer(table, isSarsa, random));
  let racers = newRacers();
  /** @type {PacedRun | undefined} */
  let paced;

  /** @param {Racer} racer */
  const routeFor = ({ learner }) =>
    hasRoutes(table, map) ? routeOf(table, map, learner.actionValues(table)) : null;

  function draw() {
    chart.draw(plotOf(table, racers));
    const panels = racers.map((racer) => ({
      title: racer.name,
      values: racer.learner.actionValues(table),
      route: routeFor(racer)?.places,
    }));
    maps.draw(panels);
  }

  /** @param {boolean} isGraded */
  function report(isGraded) {
    const rows = racers.map((racer) => [
      racer.name,
      ...(isGraded ? racer.grades().map((value) => valueText(table, value)) : ["–", "–"]),
    ]);
    const headings = ["Learner", "Exploring", "Not exploring"];
    const trapped = racers.filter((racer) => routeFor(racer)?.isTrapped);
    byClass(section, "standings").replaceChildren(
      dataTable(capitalized(gradeName(table)), headings, rows),
      ...trapped.map(({ name }) => html("p", { class: "note" }, whyTrapped(name))),
    );
    button.textContent = paced?.isRunning ? "Stop" : `Race for ${counted(games, "game")}`;
    draw();
  }

  function start() {
    racers = newRacers();
    paced = new PacedRun({
      games,
      seconds: 4,
      dueBy: (share) => games * share,
      playOne() {
        for (const racer of racers) racer.playOne();
      },
      draw,
      finish: () => report(true),
    });
    report(false);
  }

  byClass(section, "hint").textContent =
    `Both move at random with the chance ${EPSILON}, and learn with a ` +
    `step size of ${STEP_SIZE}. ${discountNote(table)}`;
  const isCertain = table.moves.distinct.every(({ branches }) => branches.length === 1);
  const proviso = isCertain ? "" : ", for as long as one outcome is likelier than not";
  const key = byClass(section, "route-key");
  key.textContent = `Where its favourite moves lead from the start${proviso}`;
  key.hidden = !hasRoutes(table, map);
  button.addEventListener("click", () => (paced?.isRunning ? paced.stop() : start()));
  report(false);
};

/** @param {string} name */
const whyTrapped = (name) =>
  `${name}'s path does not reach an end: its favourite moves bump into a wall or go round in a ` +
  "circle. Its estimates are noisy, so a move that leads nowhere can look best for a while. In " +
  "training it gets out by exploring and by learning more. Race again, and it may differ.";

/** @type {(table: GameTable, racers: Racer[]) => Plot} */
const plotOf = (table, racers) => {
  // The first games can be so bad that they would flatten the rest, so the chart cuts them off.
  const later = racers.flatMap(({ points }) => points.slice(points.length / 4));
  const floor = table.countsWins ? [0] : [];
  /** @type {Point[]} */
  const best = [0, table.trainingGames].map((games) => [games, table.optimum]);
  return {
    summary: `Each learner's ${valueName(table)} as it trains. The table has where they end.`,
    xLabel: "Games of training",
    xRange: [0, table.trainingGames],
    yLabel: `${table.countsWins ? "Share won" : "Mean score"} in the latest games`,
    yRange: rangeAround([table.optimum, ...floor, ...later.map(([, mean]) => mean)]),
    yIsChance: table.countsWins,
    lines: [
      ...racers.map(({ points, className, name }) => ({ points, className, label: name })),
      { points: best, className: "target", label: "Best play" },
    ],
  };
};
