// The section in which a learner finds its own way to play.

import { Chart, rangeAround } from "./chart.js";
import { html, part, setUsable, variantMenu } from "./dom.js";
import { tableOfEstimates } from "./estimates.js";
import { capitalized, counted, valueText } from "./format.js";
import { Learner } from "./learner.js";
import { PacedRun } from "./pacing.js";
import { discountNote, ValueMaps } from "./value_maps.js";
import { gradeName, policyValue, sweep } from "./values.js";

const GRADES_PER_RUN = 40;

/** @type {(section: HTMLElement, chapter: Chapter, random: Random) => void} */
export const setUpTraining = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  const [trainButton, challengeButton, forgetButton] = ["run", "challenge", "forget"].map((name) =>
    part(section, name, HTMLButtonElement),
  );
  const status = part(section, "status", HTMLElement);
  const chart = new Chart(part(section, "learning-chart", HTMLElement));
  const { challenge } = chapter;
  let table = chapter.tables[0];
  const maps = table.map && new ValueMaps(part(section, "maps", HTMLElement), table, table.map);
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
    else part(section, "estimates", HTMLElement).replaceChildren(tableOfEstimates(table, learner));
  }

  /** @param {string} opening */
  function report(opening) {
    grade();
    draw();
    status.replaceChildren(
      `${opening} its ${gradeName(table)} is `,
      html("strong", { class: "exact-value" }, valueText(table, grades[grades.length - 1].value)),
      `. Best play gets ${valueText(table, table.optimum)}.`,
    );
    trainButton.textContent = `Train for ${counted(table.trainingGames, "game")}`;
    setUsable(challengeButton, learner.games > 0 && menu.selectedIndex !== challenge?.table);
    setUsable(forgetButton, learner.games > 0);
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
        learner.practise(table);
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

  part(section, "hint", HTMLElement).textContent =
    `${chapter.learnerHint} ${table.map ? discountNote(table) : estimatesNote(table)}`;
  challengeButton.hidden = !challenge;
  challengeButton.textContent = challenge?.words ?? "";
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
 * What the learner's estimates count, if that differs from the game's score.
 * @param {Table} table
 */
function estimatesNote({ learnerDiscount, gamma }) {
  if (learnerDiscount === gamma) return "";
  if (learnerDiscount === 0) return "Its estimates count only the next reward.";
  return `Its estimates have a discount of ${learnerDiscount}.`;
}

/**
 * @param {Table} table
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
      { points: [...best, [lastGame, table.optimum]], look: "target", label: "Best play" },
      { points, look: "curve", label: "The learner, when it does not explore" },
    ],
    dot: last,
  };
}
