// The section in which a strategy plays many games.

import { Chart, rangeAround } from "./chart.js";
import { byClass, dataTable, html, variantMenu } from "./dom.js";
import { policyOf, scoreOfOneGame } from "./episode.js";
import { counted, plainNumber, valueName, valueText } from "./format.js";
import { PacedRun } from "./pacing.js";
import { ScoreSample } from "./sample.js";
import { StrategyMenu } from "./strategy_menu.js";

const RUNS_LISTED = 5;
const POINT_SPACING = 1.01; // The chart gets a point each time the games grow by this factor.

/**
 * @typedef {{ table: GameTable, strategy: Strategy, scores: ScoreSample, points: Point[] }}
 * Simulation
 */

/** @type {(section: HTMLElement, chapter: Chapter, random: RandomStream) => void} */
export const setUpSimulation = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  const gamesInput = byClass(section, "games", HTMLInputElement);
  const button = byClass(section, "run", HTMLButtonElement);
  const status = byClass(section, "status");
  const chart = new Chart(byClass(section, "rate-chart"));
  const strategies = new StrategyMenu(section, chapter.tables[0], preview);
  /** @type {Simulation[]} The latest comes first. */
  const finished = [];
  /** @type {PacedRun | undefined} */
  let paced;

  /** @returns {Simulation} */
  function newRun() {
    const { table, chosen } = strategies;
    return { table, strategy: chosen, scores: new ScoreSample(), points: [] };
  }

  function preview() {
    paced?.stop();
    const run = newRun();
    status.replaceChildren(...exactValueText(run));
    chart.draw(plotOf(run, finished, Number(gamesInput.max)));
  }

  /** @param {number} games */
  function start(games) {
    const run = newRun();
    const { table, scores, points } = run;
    const policy = policyOf(table, run.strategy);
    const draw = () => chart.draw(plotOf(run, finished, games));
    let warning = "";
    button.textContent = "Stop";
    status.textContent = "Playing…";
    paced = new PacedRun({
      games,
      seconds: 0.6 * Math.log10(games + 1),
      dueBy: (share) => games ** share,
      playOne() {
        const score = scoreOfOneGame(table, policy, random);
        if (score === null) {
          warning = ` A game had not ended after ${counted(table.mostSteps, "step")}, so the run stopped.`;
          return paced?.stop();
        }
        scores.add(score);
        const lastDrawn = points[points.length - 1]?.[0] ?? 0;
        if (scores.games >= POINT_SPACING * lastDrawn) points.push([scores.games, scores.mean]);
      },
      draw,
      finish() {
        button.textContent = "Run";
        // The games that ended before an endless one are no fair sample.
        const isValid = scores.games > 0 && !warning;
        status.replaceChildren(
          ...(isValid ? resultText(run) : []),
          ...exactValueText(run),
          warning,
        );
        draw();
        if (!isValid) return;
        finished.unshift(run);
        finished.splice(RUNS_LISTED);
        byClass(section, "runs").replaceChildren(tableOfRuns(finished));
      },
    });
  }

  menu.addEventListener("change", () => {
    strategies.setTable(chapter.tables[menu.selectedIndex]);
    preview();
  });
  byClass(section, "columns", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    if (paced?.isRunning) paced.stop();
    else start(gamesInput.valueAsNumber);
  });
  preview();
};

/** @param {Simulation} run */
function exactValueText({ table, strategy }) {
  const figure = html("strong", { class: "exact-value" }, valueText(table, strategy.value));
  return [`The exact ${valueName(table)} is `, figure, "."];
}

/** @param {Simulation} run */
function resultText(run) {
  const { table, scores } = run;
  const games = counted(scores.games, "game");
  return [
    table.countsWins
      ? `It won ${plainNumber(scores.total)} of ${games}: `
      : `Its mean in ${games}: `,
    html("strong", { class: "simulated-value" }, valueText(table, scores.mean)),
    ` (${intervalText(run)}). `,
  ];
}

/** @param {Simulation} run */
function intervalText({ table, strategy: { spread }, scores }) {
  if (spread?.deviation === 0) return "every game has this score";
  const interval = table.countsWins ? scores.winInterval() : spread && scores.meanInterval(spread);
  if (!interval) return "no interval, as a game may never end";
  return `95% interval ${interval.map((end) => valueText(table, end)).join(" to ")}`;
}

/** @param {Simulation[]} runs */
function tableOfRuns(runs) {
  const rows = runs.map(({ table, strategy, scores }) => [
    html("span", {}, strategy.label, " ", html("small", {}, table.name)),
    plainNumber(scores.games),
    valueText(table, scores.mean),
    valueText(table, strategy.value),
  ]);
  return dataTable("Your latest runs", ["Strategy", "Games", "Result", "Exact"], rows);
}

/**
 * @param {Simulation} run
 * @param {Simulation[]} finished
 * @param {number} games
 * @returns {Plot}
 */
function plotOf({ table, strategy, scores, points }, finished, games) {
  const earlier = finished.filter((run) => run.table === table);
  const right = Math.max(10, games, ...earlier.map((run) => run.scores.games));
  const drawn = [points, ...earlier.map((run) => run.points)].flat().map(([, mean]) => mean);
  const rate = table.countsWins ? "Share of games won" : "Mean score";
  const key = "Earlier runs"; // It is in the legend once, for all of them.
  /** @type {Point[]} */
  const exact = [1, right].map((x) => [x, strategy.value]);
  return {
    summary: `${rate} as the games add up, beside the exact ${valueText(table, strategy.value)}.`,
    xLabel: "Games played",
    xRange: [1, right],
    xIsLogarithmic: true,
    yLabel: `${rate} so far`,
    yRange: table.countsWins ? [0, 1] : rangeAround([strategy.value, table.optimum, ...drawn]),
    yIsChance: table.countsWins,
    lines: [
      ...earlier.map(({ points }, i) => ({ points, className: "earlier", label: i ? "" : key })),
      { points: exact, className: "target", label: "Exact" },
      { points, className: "curve", label: "This run" },
    ],
    dot: scores.games ? [scores.games, scores.mean] : undefined,
  };
}
