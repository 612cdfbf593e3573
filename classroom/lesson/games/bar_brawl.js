// The bar's dealer, its patrons, and the pairs that are still possible.

import { addBoard } from "../web/boards.js";
import { dataTable, html } from "../web/dom.js";
import { dealers, drawStart, entryOf, moveOf, stepAlong } from "../web/episode.js";
import { counted, listed, plainNumber } from "../web/format.js";

/**
 * @typedef {object} View
 * @property {string} crowd For each patron, "1" if they are in.
 * @property {string} pairs A letter for each pair, by instigator and then by peacemaker.
 */
/** @typedef {{ fight: boolean }} Outcome */
/** @typedef {{ instigator: number, peacemaker: number, says: string }} Pair */

const [RULED_OUT, SAYS_CALM, SAYS_FIGHT] = ["-", "c", "f"];
const FACES = ["🧑‍🍳", "👩‍🎤", "🤠", "🧙", "🕵️"];

/** @type {Dealer<number>} Its secret is the true pair's index among the pairs. */
const dealPair = (table, random) => {
  /** @param {number} state */
  const pairsIn = (state) => /** @type {View} */ (entryOf(table.views, state)).pairs;
  const start = drawStart(table, random);
  const secret = Math.floor(random() * pairsIn(start).length);
  return {
    secret,
    start,
    play(state, action) {
      const { branches } = moveOf(table, state, action);
      const fights = pairsIn(state)[secret] === SAYS_FIGHT;
      const outcomes = /** @type {Outcome[]} */ (table.outcomes);
      const drawn = branches.findIndex(([, , , outcome]) => outcomes[outcome].fight === fights);
      return stepAlong(table, branches[drawn], random);
    },
  };
};

/** @param {View} view */
function pairsOf({ crowd, pairs }) {
  const patrons = [...crowd].map((_, patron) => patron + 1);
  return patrons
    .flatMap((instigator) => patrons.map((peacemaker) => ({ instigator, peacemaker })))
    .filter(({ instigator, peacemaker }) => instigator !== peacemaker)
    .map((pair, index) => ({ ...pair, says: pairs[index] }));
}

/** @type {(pairs: Pair[], letter: string) => Pair[]} */
const thatSay = (pairs, letter) => pairs.filter(({ says }) => says === letter);

/** @param {Pair[]} pairs They are split into a group for each instigator. */
function byInstigator(pairs) {
  const instigators = new Set(pairs.map(({ instigator }) => instigator));
  return [...instigators].map((patron) => pairs.filter(({ instigator }) => instigator === patron));
}

/** @param {string} crowd */
function patronsIn(crowd) {
  return [...crowd].flatMap((flag, patron) => (flag === "1" ? [patron + 1] : []));
}

/** @param {string} crowd */
function whoIsIn(crowd, [is, are] = ["is", "are"]) {
  const present = patronsIn(crowd);
  if (present.length > 1) return `patrons ${listed(present)} ${are} in`;
  return `${present.length ? `patron ${present[0]}` : "nobody"} ${is} in`;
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

/**
 * Draws, for each patron, the peacemakers that are still possible if that patron is the instigator.
 * @param {Pair[]} pairs All of them.
 * @param {Pair[]} possible
 */
function suspectsOf(pairs, possible) {
  return byInstigator(pairs).map((group) => {
    const marks = group.map((pair) =>
      possible.includes(pair) ? html("b", {}, `${pair.peacemaker}`) : html("span", {}, "×"),
    );
    return html("div", {}, ...marks);
  });
}

/**
 * Draws the patrons who were in, brawling or drinking together.
 * @param {string} crowd
 * @param {boolean} fight
 */
function sceneOf(crowd, fight) {
  const faces = patronsIn(crowd).map((patron) => FACES[(patron - 1) % FACES.length]);
  const sign = fight ? "💥" : "🍺";
  return html("span", { class: "scene" }, faces.length > 1 ? faces.join(sign) : `${faces}${sign}`);
}

/** @param {Pair[]} pairs */
function pairsInWords(pairs) {
  const groups = byInstigator(pairs).map((group) => {
    const noun = group.length > 1 ? "peacemakers" : "peacemaker";
    const peacemakers = listed(group.map(({ peacemaker }) => peacemaker));
    return `instigator ${group[0].instigator} with ${noun} ${peacemakers}`;
  });
  return groups.join("; ");
}

/**
 * Tells the student whether the answer was right, and whether it was safe.
 * @param {number} reward
 * @param {Pair[]} left The pairs that foretold what happened.
 * @param {Pair[]} ruledOut Those that did not.
 */
function verdictOn(reward, left, ruledOut) {
  const all = left.length + ruledOut.length;
  if (reward < 0 && !ruledOut.length) return "Wrong! Every pair still possible was against you.";
  if (reward < 0) {
    const against = `${left.length} of the ${all} pairs still possible ${left.length > 1 ? "were" : "was"} against you`;
    return `Wrong! Your answer was not safe: ${against}.`;
  }
  const right = ruledOut.length ? "Right, but by luck. " : "Right! ";
  const learned = ruledOut.length ? `That rules out ${counted(ruledOut.length, "pair")}.` : "";
  return `${reward > 0 ? right : ""}${learned}`;
}

/** @type {BoardMaker<View, Outcome, number>} */
const barBoard = (table) => {
  const progress = html("p", { class: "progress" });
  const patrons = html("div", { class: "patrons", "aria-hidden": "true" });
  const suspects = html("div", { class: "suspects", role: "img" });
  const key = "Pairs still possible: the peacemakers for each instigator";
  const suspectsKey = html("p", { class: "progress", "aria-hidden": "true" }, key);
  const recap = html("div", { class: "recap", "aria-hidden": "true" });
  const diary = html("ol", { class: "diary" });

  /** @type {(step: number, score: number) => void} */
  function showProgress(step, score) {
    const evening = `Evening ${plainNumber(step + 1)} of ${plainNumber(table.horizon ?? 0)}`;
    progress.textContent = `${evening} · Score ${plainNumber(score)}`;
  }

  /** @type {(pairs: Pair[], possible: Pair[]) => void} */
  const showSuspects = (pairs, possible) => {
    const count = `${counted(possible.length, "pair")} still possible`;
    suspects.replaceChildren(...suspectsOf(pairs, possible));
    suspects.setAttribute("aria-label", `${count}: ${pairsInWords(possible)}.`);
  };

  return {
    element: html("div", {}, progress, patrons, suspects, suspectsKey, recap),
    notes: html(
      "div",
      { class: "diary-box" },
      html("h4", {}, "What the evenings ruled out"),
      diary,
    ),
    show({ view, step, score }) {
      if (step === 0) {
        diary.replaceChildren();
        recap.replaceChildren(html("div", { class: "early" }, "No evening has passed yet."));
      }
      showProgress(step, score);
      patrons.classList.remove("brawl");
      patrons.replaceChildren(...seats(view.crowd));
      const pairs = pairsOf(view);
      const possible = pairs.filter(({ says }) => says !== RULED_OUT);
      showSuspects(pairs, possible);
      return `Tonight ${whoIsIn(view.crowd)}. Will there be a fight?`;
    },
    resolve({ view, step, secret }, { outcome: { fight }, reward, score, ended }) {
      showProgress(step, score);
      const pairs = pairsOf(view);
      const left = thatSay(pairs, fight ? SAYS_FIGHT : SAYS_CALM);
      const ruledOut = thatSay(pairs, fight ? SAYS_CALM : SAYS_FIGHT);
      const [evening, className] = [`Evening ${plainNumber(step + 1)}`, fight ? "fought" : ""];
      const words = html("span", {}, `${evening}: `, html("b", {}, fight ? "a fight" : "calm"));
      recap.replaceChildren(html("div", { class: className }, words, sceneOf(view.crowd, fight)));
      const news = `${evening} had ${fight ? "a" : "no"} fight`;
      if (ruledOut.length) {
        const heading = html("b", {}, `${news}, when ${whoIsIn(view.crowd, ["was", "were"])}.`);
        diary.prepend(
          html("li", { class: className }, heading, ` That rules out ${pairsInWords(ruledOut)}.`),
        );
      }
      const report = `${news}. ${verdictOn(reward, left, ruledOut)}`.trim();
      if (!ended) return report;
      patrons.classList.toggle("brawl", fight);
      showSuspects(pairs, left);
      const { instigator, peacemaker } = pairs[secret];
      return `${report} The instigator was patron ${instigator}, and the peacemaker patron ${peacemaker}.`;
    },
    explain({ view }) {
      const calm = thatSay(pairsOf(view), SAYS_CALM).length;
      const fight = thatSay(pairsOf(view), SAYS_FIGHT).length;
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
      (other) => other.instigator === instigator && other.peacemaker === peacemaker,
    );
    if (pair?.says === SAYS_FIGHT) return html("span", { class: "pair fought" }, "fight");
    if (pair?.says === SAYS_CALM) return html("span", { class: "pair" }, "calm");
    return pair ? html("span", { role: "img", "aria-label": "ruled out" }, "×") : "";
  };
  return dataTable(
    "What each pair says of tonight: instigator by row, peacemaker by column",
    ["Pair", ...patrons.map(String)],
    patrons.map((row) => [`${row}`, ...patrons.map((column) => cell(row, column))]),
  );
}

dealers.set("games/bar_brawl", dealPair);
addBoard("games/bar_brawl", barBoard);
