// The board of a game that has no picture.

import { addBoard } from "./boards.js";
import { barList, html } from "./dom.js";
import { capitalized, counted, percent, plainNumber } from "./format.js";

/** @typedef {{ text: string, hidden: string, chances: [string, number][], unlisted: number }} View */

/** @type {BoardMaker<View, { text?: string }>} */
const plainBoard = (table) => {
  const situation = html("p", { class: "situation", "aria-live": "polite" });
  const progress = html("p", { class: "progress" });
  let scoreSoFar = 0;

  /** @param {number} step */
  function showProgress(step) {
    const limit = table.horizon ? ` of at most ${plainNumber(table.horizon)}` : "";
    const score = table.countsWins ? "" : ` · Score ${plainNumber(scoreSoFar)}`;
    progress.textContent = `Step ${plainNumber(step + 1)}${limit}${score}`;
  }

  return {
    element: html("div", { class: "plain" }, progress, situation),
    show({ view, step }) {
      if (step === 0) scoreSoFar = 0;
      situation.textContent = view.text;
      showProgress(step);
      return "What do you do?";
    },
    resolve({ choices, step }, { action, outcome, reward, score }) {
      scoreSoFar = score;
      showProgress(step);
      if (outcome.text) situation.textContent = outcome.text;
      const paid = reward && !table.countsWins ? `, which paid ${plainNumber(reward)}` : "";
      return `You chose “${choices[action]}”${paid}.`;
    },
    explain({ view: { hidden, chances, unlisted } }) {
      if (!chances.length) return [];
      const bars = chances.map(([label, share]) => ({ label, share, figure: percent(share) }));
      const rest = unlisted ? ` The list leaves out ${counted(unlisted, "less likely one")}.` : "";
      const note = `These follow by Bayes' rule from all that you have seen.${rest}`;
      const heading = html("h4", {}, capitalized(hidden));
      return [html("div", {}, heading, barList(bars), html("p", { class: "note" }, note))];
    },
  };
};

addBoard("web/plain", plainBoard);
