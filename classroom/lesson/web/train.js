// The section in which a Q-learner trains, and its greedy policy is graded exactly.

import { Chart, rangeAround } from "./chart.js";
import { byClass, html, setEnabled, variantMenu } from "./dom.js";
import { tableOfEstimates } from "./estimates.js";
import { capitalized, counted, valueText } from "./format.js";
import { Learner } from "./learner.js";
import { PacedRun } from "./pacing.js";
import { discountNote, ValueMaps } from "./value_maps.js";
import { gradeName, policyValue, sweep } from "./values.js";

const GRADES_PER_RUN = 40;

/** @type {(section: HTMLElement, chapter: Chapter, random: RandomStream) => void} */
export const setUpTraining = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  const [trainButton, challengeButton, forgetButton] = ["run", "challenge", "forget"].map((name) =>
    byClass(section, name, HTMLButtonElement),
  );
  const status = byClass(section, "status");
  const chart = new Chart(byClass(section, "learning-chart"));
  const { challenge } = chapter;
  let table = chapter.tables[0];
  const maps = table.map && new ValueMaps(byClass(section, "maps"), table, table.map);
  const exact = table.map ? sweep(table, table.map.values) : [];
  let learner = new Learner(random);
  /** @type {{ games: number, value: number, optimum: number }[]} */
  let grades = [];
  let lastGame = 0;
  /** @type {PacedRun | undefined} */
  let paced;

  function grade() {
    const value = policyValue(table, learner.policy(table));
    grades.push({ games: learner.games, value, optimum: table.optimum });
  }

  function draw() {
    chart.draw(plotOf(table, grades, Math.max(lastGame, table.trainingGames)));
    if (maps)
      maps.draw([
        { title: "The learner", values: learner.actionValues(table) },
        { title: "Exact", values: exact },
      ]);
    else byClass(section, "estimates").replaceChildren(tableOfEstimates(table, learner));
  }

  /** @param {string} opening The first words of the status line. */
  function report(opening) {
    grade();
    draw();
    status.replaceChildren(
      `${opening} its ${gradeName(table)} is `,
      html("strong", { class: "exact-value" }, valueText(table, grades[grades.length - 1].value)),
      `. Best play gets ${valueText(table, table.optimum)}.`,
    );
    trainButton.textContent = `Train for ${counted(table.trainingGames, "game")}`;
    setEnabled(challengeButton, learner.games > 0 && menu.selectedIndex !== challenge?.table);
    setEnabled(forgetButton, learner.games > 0);
  }

  function forget() {
    paced?.stop();
    [learner, grades, lastGame] = [new Learner(random), [], 0];
    report("Untrained, it chooses at random, and");
  }

  function changeTable() {
    paced?.stop();
    table = chapter.tables[menu.selectedIndex];
    if (!challenge || !learner.games) return forget();
    lastGame = learner.games + table.trainingGames;
    report("The game has changed. With its old habits,");
    status.append(" Train it again, and it will explore afresh.");
  }

  function train() {
    const [games, before] = [table.trainingGames, learner.games];
    // The first games teach the most, so they are played slowly and graded often.
    const dueBy = (/** @type {number} */ share) => games * share ** 2;
    let gradesDone = 0;
    let isDrawn = true;
    lastGame = before + games;
    trainButton.textContent = "Stop";
    status.textContent = "Training…";
    paced = new PacedRun({
      games,
      seconds: 4,
      dueBy,
      playOne() {
        learner.trainOneGame(table);
        if (learner.games - before < dueBy((gradesDone + 1) / GRADES_PER_RUN)) return;
        gradesDone += 1;
        isDrawn = false;
        grade();
      },
      draw() {
        if (!isDrawn) draw();
        isDrawn = true;
      },
      finish: () => report(`After ${counted(learner.games, "game")},`),
    });
  }

  byClass(section, "hint").textContent =
    `${chapter.learnerHint} ${table.map ? discountNote(table) : estimatesNote(table)}`;
  challengeButton.hidden = !challenge;
  challengeButton.textContent = challenge?.label ?? "";
  menu.addEventListener("change", changeTable);
  trainButton.addEventListener("click", () => (paced?.isRunning ? paced.stop() : train()));
  challengeButton.addEventListener("click", () => {
    menu.selectedIndex = challenge?.table ?? 0;
    changeTable();
  });
  forgetButton.addEventListener("click", forget);
  forget();
};

/**
 * Returns a note on the learner's discount, if that differs from the game's.
 * @param {GameTable} table
 */
function estimatesNote({ learnerDiscount, gamma }) {
  if (learnerDiscount === gamma) return "";
  if (learnerDiscount === 0) return "Its estimates count only the next reward.";
  return `Its estimates have a discount of ${learnerDiscount}.`;
}

/**
 * @param {GameTable} table
 * @param {{ games: number, value: number, optimum: number }[]} grades
 * @param {number} lastGame
 * @returns {Plot}
 */
function plotOf(table, grades, lastGame) {
  /** @type {Point[]} */
  const points = grades.map(({ games, value }) => [games, value]);
  /** @type {Point[]} */
  const best = grades.map(({ games, optimum }) => [games, optimum]);
  const [first, last] = [points[0], points[points.length - 1]];
  const [low, high] = rangeAround([...points, ...best].map(([, value]) => value));
  const name = gradeName(table);
  return {
    summary: `Its ${name} has gone from ${valueText(table, first[1])} to ${valueText(table, last[1])}.`,
    xLabel: "Games of training",
    xRange: [0, lastGame],
    yLabel: capitalized(name),
    yRange: table.countsWins ? [0, Math.min(1, 1.15 * high)] : [low, high],
    yIsChance: table.countsWins,
    lines: [
      { points: [...best, [lastGame, table.optimum]], className: "target", label: "Best play" },
      { points, className: "curve", label: "The learner, when it does not explore" },
    ],
    dot: last,
  };
}
