// The section in which the student steps through value iteration.

import { byClass, setEnabled } from "./dom.js";
import { counted, plainNumber } from "./format.js";
import { discountNote, ValueMaps } from "./value_maps.js";
import { greedyChoices, sweep } from "./values.js";

const MOST_SWEEPS_AT_ONCE = 2000;
const RELATIVE_TOLERANCE = 1e-6; // As a share of the largest exact value.

/** @type {(section: HTMLElement, table: GameTable, map: GameMap) => void} */
export const setUpSweeps = (section, table, map) => {
  const maps = new ValueMaps(byClass(section, "maps"), table, map);
  const [next, back, finish, restart] = ["next", "previous", "finish", "restart"].map((name) =>
    byClass(section, name, HTMLButtonElement),
  );
  const exact = sweep(table, map.values);
  const tolerance = RELATIVE_TOLERANCE * Math.max(...map.values.map(Math.abs));
  const zeros = exact.map((row) => row.map(() => 0));
  let [sweeps, actionValues] = [0, zeros];

  const values = () => actionValues.map((row) => Math.max(...row));
  const largestError = () =>
    Math.max(...values().map((value, state) => Math.abs(value - map.values[state])));

  const arrowsOf = (/** @type {ActionValues} */ given) =>
    JSON.stringify(greedyChoices(table, given).map((choice) => choice?.best));
  const exactArrows = arrowsOf(exact);
  // A sweep's arrows come from the values before it, so they can be right one sweep later.
  const isSettled = () => largestError() <= tolerance && arrowsOf(actionValues) === exactArrows;

  function progress() {
    if (isSettled()) return "the values and the arrows have settled on the exact ones";
    const error = largestError();
    return error > tolerance
      ? `the largest gap between a value and the exact one is ${plainNumber(error)}`
      : "the values have reached the exact ones, but some arrows have not";
  }

  /** @param {number} wanted The number of sweeps to show. It stops early once they converge. */
  function goTo(wanted) {
    if (wanted < sweeps) [sweeps, actionValues] = [0, zeros];
    for (; sweeps < wanted && !isSettled(); sweeps++) actionValues = sweep(table, values());
    const title = `After ${counted(sweeps, "sweep")}`;
    maps.draw([
      { title, values: actionValues },
      { title: "Exact", values: exact },
    ]);
    byClass(section, "status").textContent = `${title}, ${progress()}.`;
    for (const button of [next, finish]) setEnabled(button, !isSettled());
    for (const button of [back, restart]) setEnabled(button, sweeps > 0);
  }

  byClass(section, "hint").textContent = discountNote(table);
  next.addEventListener("click", () => goTo(sweeps + 1));
  back.addEventListener("click", () => goTo(sweeps - 1));
  finish.addEventListener("click", () => goTo(sweeps + MOST_SWEEPS_AT_ONCE));
  restart.addEventListener("click", () => goTo(0));
  goTo(0);
};
