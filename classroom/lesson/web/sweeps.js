// The section in which the student steps through value iteration.

import { part, setUsable } from "./dom.js";
import { counted, plainNumber } from "./format.js";
import { discountNote, ValueMaps } from "./map.js";
import { sweep } from "./values.js";

const MOST_SWEEPS_AT_ONCE = 2000;
const SETTLED = 1e-6; // As a share of the largest exact value.

/** @type {(section: HTMLElement, table: Table, map: GameMap) => void} */
export const setUpSweeps = (section, table, map) => {
  const maps = new ValueMaps(part(section, "maps", HTMLElement), table, map);
  const [next, back, finish, restart] = ["next", "previous", "finish", "restart"].map((name) =>
    part(section, name, HTMLButtonElement),
  );
  const exact = sweep(table, map.values);
  const tolerance = SETTLED * Math.max(...map.values.map(Math.abs));
  const zeros = exact.map((row) => row.map(() => 0));
  let [sweeps, actionValues] = [0, zeros];

  const values = () => actionValues.map((row) => Math.max(...row));
  const largestError = () =>
    Math.max(...values().map((value, state) => Math.abs(value - map.values[state])));

  /** @param {number} wanted It stops short of these sweeps once the values have settled. */
  function goTo(wanted) {
    if (wanted < sweeps) [sweeps, actionValues] = [0, zeros];
    for (; sweeps < wanted && largestError() > tolerance; sweeps++) {
      actionValues = sweep(table, values());
    }
    const [title, error] = [`After ${counted(sweeps, "sweep")}`, largestError()];
    maps.draw([
      [title, actionValues],
      ["Exact", exact],
    ]);
    part(section, "status", HTMLElement).textContent =
      error > tolerance
        ? `${title}, the largest gap between a value and the exact one is ${plainNumber(error)}.`
        : `${title}, the values have settled on the exact ones.`;
    for (const button of [next, finish]) setUsable(button, error > tolerance);
    for (const button of [back, restart]) setUsable(button, sweeps > 0);
  }

  part(section, "hint", HTMLElement).textContent = discountNote(table);
  next.addEventListener("click", () => goTo(sweeps + 1));
  back.addEventListener("click", () => goTo(sweeps - 1));
  finish.addEventListener("click", () => goTo(sweeps + MOST_SWEEPS_AT_ONCE));
  restart.addEventListener("click", () => goTo(0));
  goTo(0);
};
