// The bar, its patrons, and the pairs that are still possible.

import { addBoard } from "../web/boards.js";
import { dataTable, html } from "../web/dom.js";
import { counted, plainNumber } from "../web/format.js";

/**
 * @typedef {object} View
 * @property {string} crowd For each patron, "1" if they are in.
 * @property {string} pairs A letter for each pair, by instigator and then by peacemaker.
 */

const [SAYS_CALM, SAYS_FIGHT] = ["c", "f"];
const FACES = ["🧑‍🍳", "👩‍🎤", "🤠", "🧙", "🕵️"];

/** @param {View} view */
function pairsOf({ crowd, pairs }) {
  const patrons = [...crowd].map((_, patron) => patron + 1);
  return patrons
    .flatMap((instigator) => patrons.map((peacemaker) => ({ instigator, peacemaker })))
    .filter(({ instigator, peacemaker }) => instigator !== peacemaker)
    .map((pair, place) => ({ ...pair, says: pairs[place] }));
}

/** @param {string} crowd */
function patronsIn(crowd) {
  return [...crowd].flatMap((flag, patron) => (flag === "1" ? [patron + 1] : []));
}

/** @param {string} crowd */
function whoIsIn(crowd) {
  const present = patronsIn(crowd);
  if (present.length < 2) return present.length ? `patron ${present[0]} is in` : "nobody is in";
  return `patrons ${present.slice(0, -1).join(", ")} and ${present[present.length - 1]} are in`;
}

/** @param {string} crowd */
function seats(crowd) {
  return [...crowd].map((flag, patron) =>
    html(
      "div",
      { class: flag === "1" ? "patron in" : "patron" },
      html("span", { class: "figure" }, FACES[patron % FACES.length]),
      html(
        "span",
        { class: "seat" },
        html("b", {}, `${patron + 1}`),
        flag === "1" ? " in" : " out",
      ),
    ),
  );
}

/** @type {(crowd: string, fight: boolean) => HTMLElement} */
const diaryEntry = (crowd, fight) => {
  const words = `${patronsIn(crowd).join(", ") || "Nobody"} in: ${fight ? "fight" : "calm"}`;
  return html("li", { class: fight ? "fought" : "" }, words);
};

/** @type {BoardMaker<View, { fight: boolean }>} */
const barBoard = (table) => {
  const progress = html("p", { class: "progress" });
  const patrons = html("div", { class: "patrons", "aria-hidden": "true" });
  const diary = html("ul", { class: "diary", "aria-label": "Earlier evenings" });
  const crowdsSeen = new Set();
  let scoreSoFar = 0;

  /** @param {number} step */
  function showProgress(step) {
    const evening = `Evening ${plainNumber(step + 1)} of ${plainNumber(table.horizon ?? 0)}`;
    progress.textContent = `${evening} · Score ${plainNumber(scoreSoFar)}`;
  }

  return {
    element: html("div", {}, progress, patrons, diary),
    show({ view, step }) {
      if (step === 0) {
        scoreSoFar = 0;
        crowdsSeen.clear();
        diary.replaceChildren();
      }
      showProgress(step);
      patrons.replaceChildren(...seats(view.crowd));
      return `Tonight ${whoIsIn(view.crowd)}. Will there be a fight?`;
    },
    resolve({ view, step }, { outcome: { fight }, reward, score, ended }) {
      scoreSoFar = score;
      showProgress(step);
      if (!crowdsSeen.has(view.crowd)) diary.append(diaryEntry(view.crowd, fight));
      crowdsSeen.add(view.crowd);
      const verdict = reward > 0 ? "Right! " : reward < 0 ? "Wrong! " : "";
      const news = `${verdict}Evening ${plainNumber(step + 1)} had ${fight ? "a" : "no"} fight.`;
      if (!ended) return news;
      const left = pairsOf(view).filter(({ says }) => says === (fight ? SAYS_FIGHT : SAYS_CALM));
      const [{ instigator, peacemaker }] = left;
      return left.length > 1
        ? `${news} ${left.length} pairs were still possible.`
        : `${news} The instigator was ${instigator} and the peacemaker ${peacemaker}.`;
    },
    explain({ view }) {
      const [calm, fight] = [SAYS_CALM, SAYS_FIGHT].map(
        (says) => view.pairs.split(says).length - 1,
      );
      const advice =
        calm && fight
          ? `${fight} of them would mean a fight tonight and ${calm} would not, so an answer is a guess.`
          : `Tonight that means ${fight ? "a" : "no"} fight for certain, so it is safe to answer.`;
      const count = `The evenings so far leave ${counted(calm + fight, "pair")} possible.`;
      return [
        html("div", { class: "pairs" }, tableOfPairs(view)),
        html("p", { class: "wide" }, `${count} ${advice}`),
      ];
    },
  };
};

/** @param {View} view */
function tableOfPairs(view) {
  const pairs = pairsOf(view);
  const patrons = [...view.crowd].map((_, patron) => patron + 1);
  /** @type {(instigator: number, peacemaker: number) => Node | string} */
  const cell = (instigator, peacemaker) => {
    const pair = pairs.find(
      (one) => one.instigator === instigator && one.peacemaker === peacemaker,
    );
    if (pair?.says === SAYS_FIGHT) return html("span", { class: "pair fought" }, "fight");
    if (pair?.says === SAYS_CALM) return html("span", { class: "pair" }, "calm");
    return pair ? html("span", { role: "img", "aria-label": "ruled out" }, "×") : "";
  };
  return dataTable(
    "Pairs still possible: instigator by row, peacemaker by column",
    ["Pair", ...patrons.map(String)],
    patrons.map((row) => [`${row}`, ...patrons.map((column) => cell(row, column))]),
  );
}

addBoard("games/bar_brawl", barBoard);
