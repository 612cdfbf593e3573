// The student's own results, beside the exact values.

import { dataTable, html } from "./dom.js";
import { valueText } from "./format.js";
import { moveOf } from "./player.js";
import { Sample } from "./sample.js";
import { actionValue } from "./values.js";

/** @typedef {import("./series.js").Series} Series */

/** @param {Series} series */
export function tallyOf(series) {
  const { table } = series;
  const all = new Sample();
  /** @type {Map<string, { words: TallyRow, exact: number, scores: Sample }>} */
  const byEnding = new Map();
  for (const { score, words, exact } of finishedGames(series)) {
    all.add(score);
    if (!words) continue;
    const row = byEnding.get(`${words}`) ?? { words, exact, scores: new Sample() };
    byEnding.set(`${words}`, row);
    row.scores.add(score);
  }

  /** @param {Sample} scores */
  const yours = ({ games, total, mean }) => [
    table.countsWins ? `${total} of ${games}` : `${games}`,
    games ? valueText(table, mean) : "–",
  ];
  const rows = [...byEnding]
    .sort(([first], [second]) => first.localeCompare(second))
    .map(([, { words, exact, scores }]) => [
      html("span", {}, words[0], " ", html("small", {}, words[1])),
      ...yours(scores),
      valueText(table, exact),
    ]);
  const tally = dataTable(
    "Your tally",
    table.countsWins ? ["Games", "Won", "Rate", "Exact"] : ["Games", "Played", "Mean", "Exact"],
    [
      ...rows,
      ["All yours", ...yours(all), ""],
      ["Best play", "", "", valueText(table, table.optimum)],
    ],
  );
  const hasNote = rows.length && table.rowsNote;
  return hasNote ? [tally, html("p", { class: "note" }, table.rowsNote)] : [tally];
}

/**
 * Each game that was played to its end, with the exact mean score of its last move.
 * @param {Series} series
 */
function* finishedGames(series) {
  const { table } = series;
  for (let game = 1; game <= series.game; game++) {
    const episode = series.deal(game);
    for (const action of series.actionsOf(game)) {
      const { state, step, score, weight } = episode;
      episode.play(action);
      if (!episode.ended) continue;
      const exact = score + weight * actionValue(table, state, action, step);
      yield { score: episode.score, words: moveOf(table, state, action).tallyRow, exact };
    }
  }
}
