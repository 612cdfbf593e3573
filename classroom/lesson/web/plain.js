// The board of a game that has no picture, and the dealer of one whose state is hidden.

import { addBoard } from "./boards.js";
import { barList, html } from "./dom.js";
import { actionCount, dealers, END, entryOf, moveOf } from "./episode.js";
import { capitalized, percent, plainNumber, progressText } from "./format.js";
import { drawIndex } from "./random.js";

/** @typedef {{ text: string, hidden: string, chances: [string, number][], unlisted: number }} View */
/**
 * The table of a game's hidden states. The states of its `GameTable` are beliefs about these.
 * @typedef {object} HiddenTable
 * @property {number[]} start
 * @property {Pooled<[chance: number, next: number, reward: number, outcome: unknown][]>} moves
 * @property {number[]} hiddenObservations The observation of each hidden state.
 * @property {number[]} beliefObservations The observation of each belief state.
 */

/** @type {Dealer<null>} */
const dealHiddenState = (table, random) => {
  const { start, moves, hiddenObservations, beliefObservations } = /** @type {HiddenTable} */ (
    table.setup
  );
  let hidden = drawIndex(start.length, (state) => start[state], random);
  /** @param {number[]} states The belief states that may follow. Each is also a node. */
  const matchingBelief = (states) => {
    const belief = states.find((state) => beliefObservations[state] === hiddenObservations[hidden]);
    if (belief === undefined) throw new Error("the table lacks what the player has seen");
    return belief;
  };
  return {
    secret: null,
    start: matchingBelief(table.start.map(([, state]) => state)),
    play(state, action) {
      const branches = entryOf(moves, hidden * actionCount(table) + action);
      const drawn = drawIndex(branches.length, (index) => branches[index][0], random);
      const [, next, reward, outcome] = branches[drawn];
      if (next === END) return { state: END, reward, outcome };
      hidden = next;
      const withSameReward = moveOf(table, state, action).branches.filter(
        ([, , paid]) => paid === reward,
      );
      return { state: matchingBelief(withSameReward.map(([, node]) => node)), reward, outcome };
    },
  };
};

/** @type {BoardMaker<View, { text?: string }>} */
const plainBoard = (table) => {
  const situation = html("p", { class: "situation steady", "aria-live": "polite" });
  const progress = html("p", { class: "progress" });

  return {
    element: html("div", { class: "plain" }, progress, situation),
    show({ view, step, score }) {
      situation.textContent = view.text;
      progress.textContent = progressText(table, step, score);
      return "What do you do?";
    },
    resolve({ choices, step }, { action, outcome, reward, score }) {
      progress.textContent = progressText(table, step, score);
      if (outcome.text) situation.textContent = outcome.text;
      const paid = reward && !table.countsWins ? `, which paid ${plainNumber(reward)}` : "";
      return `You chose “${choices[action]}”${paid}.`;
    },
    explain({ view: { hidden, chances, unlisted } }) {
      if (!chances.length) return [];
      const bars = chances.map(([label, share]) => ({ label, share, figure: percent(share) }));
      const left = percent(chances.reduce((sum, [, share]) => sum - share, 1));
      const rest = unlisted ? ` The list leaves out ${unlisted} more, with ${left} in all.` : "";
      const note = `These follow by Bayes' rule from all that you have seen.${rest}`;
      const heading = html("h4", {}, capitalized(hidden));
      return [html("div", {}, heading, barList(bars), html("p", { class: "note" }, note))];
    },
  };
};

dealers.set("web/plain", dealHiddenState);
addBoard("web/plain", plainBoard);
