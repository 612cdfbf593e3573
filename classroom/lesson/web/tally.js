import { dataTable } from "./dom.js";
import { valueText } from "./format.js";
import { Sample } from "./sample.js";

/** The student's own results, beside the exact values. */
export class Tally {
  /** @param {Table} table */
  constructor(table) {
    this.table = table;
    this.all = new Sample();
    /** @type {Map<string, { scores: Sample, exact: Sample }>} By how the game ended. */
    this.rows = new Map();
  }

  /**
   * @param {number} score
   * @param {string | undefined} name The row for the game's last move, if it has one.
   * @param {number} exact That move's exact value.
   */
  add(score, name, exact) {
    this.all.add(score);
    if (name === undefined) return;
    const row = this.rows.get(name) ?? { scores: new Sample(), exact: new Sample() };
    row.scores.add(score);
    row.exact.add(exact);
    this.rows.set(name, row);
  }

  element() {
    const { table } = this;
    /** @param {Sample} scores */
    const yours = ({ games, total, mean }) => [
      table.countsWins ? `${total} of ${games}` : `${games}`,
      games ? valueText(table, mean) : "–",
    ];
    const rows = [...this.rows].map(([name, { scores, exact }]) => [
      name,
      ...yours(scores),
      valueText(table, exact.mean),
    ]);
    return dataTable(
      "Your tally",
      table.countsWins ? ["Games", "Won", "Rate", "Exact"] : ["Games", "Played", "Mean", "Exact"],
      [
        ...rows.sort(([one], [other]) => one.localeCompare(other)),
        ["All yours", ...yours(this.all), ""],
        ["Best play", "", "", valueText(table, table.optimum)],
      ],
    );
  }
}
