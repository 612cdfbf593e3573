// The student's own results, beside the exact values.

import { dataTable, html } from "./dom.js";
import { moveOf } from "./episode.js";
import { valueText } from "./format.js";
import { ScoreSample } from "./sample.js";
import { actionValue } from "./values.js";

/** @typedef {import("./history.js").GameHistory} GameHistory */

/** @param {GameHistory} history */
export function tallyOf(history) {
  const { table } = history;
  const all = new ScoreSample();
  /** @type {Map<string, { labels: TallyRow, exact: number, scores: ScoreSample }>} */
  const byEnding = new Map();
  for (const { score, labels, exact } of finishedGames(history)) {
    all.add(score);
    if (!labels) continue;
    const row = byEnding.get(`${labels}`) ?? { labels, exact, scores: new ScoreSample() };
    byEnding.set(`${labels}`, row);
    row.scores.add(score);
  }

  /** @param {ScoreSample} scores */
  const resultCells = ({ games, total, mean }) => [
    table.countsWins ? `${total} of ${games}` : `${games}`,
    games ? valueText(table, mean) : "–",
  ];
  const rows = [...byEnding]
    .sort(([first], [second]) => first.localeCompare(second))
    .map(([, { labels, exact, scores }]) => [
      html("span", {}, labels[0], " ", html("small", {}, labels[1])),
      ...resultCells(scores),
      valueText(table, exact),
    ]);
  const tally = dataTable(
    "Your tally",
    table.countsWins ? ["Games", "Won", "Rate", "Exact"] : ["Games", "Played", "Mean", "Exact"],
    [
      ...rows,
      ["All yours", ...resultCells(all), ""],
      ["Best play", "", "", valueText(table, table.optimum)],
    ],
  );
  const hasNote = rows.length && table.rowsNote;
  return hasNote ? [tally, html("p", { class: "note" }, table.rowsNote)] : [tally];
}

/**
 * Replays the finished games. It yields each score, and the expected score given the last move.
 * @param {GameHistory} history
 */
function* finishedGames(history) {
  const { table } = history;
  for (let game = 1; game <= history.game; game++) {
    const episode = history.deal(game);
    for (const action of history.actionsOf(game)) {
      const { state, step, score, discount } = episode;
      episode.play(action);
      if (!episode.ended) continue;
      const exact = score + discount * actionValue(table, state, action, step);
      yield { score: episode.score, labels: moveOf(table, state, action).tallyRow, exact };
    }
  }
}
