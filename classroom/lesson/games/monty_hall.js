// Monty Hall's dealer and doors.

import { addBoard } from "../web/boards.js";
import { barList, dataTable, html } from "../web/dom.js";
import {
  actionCount,
  dealers,
  drawStart,
  END,
  entryOf,
  moveOf,
  statesOf,
  stepAlong,
} from "../web/episode.js";
import { fraction, listed, percent } from "../web/format.js";
import { drawIndex } from "../web/random.js";

/** @typedef {{ prize: number, opened: number | null, chance: number }} Way */
/**
 * @typedef {object} View
 * @property {number | null} held
 * @property {number[]} opened
 * @property {number[]} chances
 * @property {number[]} [odds] Of each way to place the prizes, if there are several prizes.
 * @property {Way[]} ways
 * @property {string} text
 * @property {string} reason
 */
/** @typedef {{ text?: string }} Outcome */

const [PRIZE, PIZZA] = ["🏆", "🍕"];

/**
 * Places the prizes, which are the secret, and then plays the host by Bayes' rule:
 * P(offer | prizes) = P(offer) * P(prizes | offer) / P(prizes), all of which are in the table.
 * @type {Dealer<number[]>}
 */
const dealPrizes = (table, random) => {
  const { placements } = /** @type {{ placements: number[][] }} */ (table.setup);
  /** @param {number} state */
  const oddsIn = (state) => {
    const view = /** @type {View} */ (entryOf(table.views, state));
    return view.odds ?? view.chances;
  };
  const start = drawStart(table, random);
  const dealt = drawIndex(placements.length, (placement) => oddsIn(start)[placement], random);
  return {
    secret: placements[dealt],
    start,
    play(state, action) {
      const { branches } = moveOf(table, state, action);
      const [offerChance, node] = branches.find(([, next]) => next !== END) ?? [0, END];
      const offers = node === END ? [] : statesOf(table, node);
      const chances = offers.map(
        (offer) =>
          (offerChance * entryOf(table.arrival, offer) * oddsIn(offer)[dealt]) /
          oddsIn(state)[dealt],
      );
      const noOffer = chances.reduce((left, chance) => left - chance, 1);
      const drawn = drawIndex(
        offers.length + +(noOffer > 1e-9),
        (i) => chances[i] ?? noOffer,
        random,
      );
      if (drawn < offers.length) return { state: offers[drawn], reward: 0, outcome: {} };
      // A host who stumbles into a prize leaves only the ending that loses.
      const endings = branches.filter(([, next]) => next === END);
      const ending = endings.find(([, , reward]) => reward === +placements[dealt].includes(action));
      return stepAlong(table, ending ?? endings[0], random);
    },
  };
};

class Door {
  /** @param {number} door */
  constructor(door) {
    this.contents = html("span", { class: "contents" });
    this.chance = html("span", { class: "chance" });
    this.tag = html("span", { class: "tag" });
    const leaf = html("span", { class: "leaf" }, html("span", { class: "plate" }, `${door + 1}`));
    const frame = html(
      "span",
      { class: "frame", "aria-hidden": "true" },
      this.contents,
      leaf,
      this.chance,
    );
    this.button = html("button", { class: "door" }, frame, this.tag);
  }

  /**
   * Only the label's first word is visible. A screen reader says all of it.
   * @param {{ shows?: string, isHeld: boolean, label: string }} appearance
   */
  draw({ shows, isHeld, label }) {
    this.contents.textContent = shows ?? "";
    this.button.classList.toggle("open", shows !== undefined);
    this.button.classList.toggle("prize", shows === PRIZE);
    this.button.classList.toggle("held", isHeld);
    const [first, ...rest] = label.split(" ");
    this.tag.replaceChildren(`${first} `, html("span", { class: "spoken" }, rest.join(" ")));
  }
}

/** @type {BoardMaker<View, Outcome, number[]>} */
const doorsBoard = (table) => {
  const doors = Array.from({ length: actionCount(table) }, (_, door) => new Door(door));
  const buttons = doors.map(({ button }) => button);
  return {
    controls: {
      element: html("div", { class: doors.length > 5 ? "doors many" : "doors" }, ...buttons),
      buttons,
    },
    show({ view, choices }) {
      doors.forEach((door, index) => {
        door.draw({
          shows: view.opened.includes(index) ? PIZZA : undefined,
          isHeld: index === view.held,
          label: choices[index] ?? `Pizza behind door ${index + 1}`,
        });
        door.chance.textContent = fraction(view.chances[index]);
      });
      return view.text;
    },
    resolve({ secret: prizes }, { action, outcome: { text = "" }, ended }) {
      if (!ended) return "";
      doors.forEach((door, index) => {
        const [isHeld, contents] = [index === action, prizes.includes(index) ? "Prize" : "Pizza"];
        door.draw({
          shows: prizes.includes(index) ? PRIZE : PIZZA,
          isHeld,
          label: `${isHeld ? "Yours " : ""}${contents} behind door ${index + 1}`,
        });
        door.chance.textContent = "";
      });
      const where = prizes.length > 1 ? "prizes are behind doors" : "prize is behind door";
      return `${text} The ${where} ${listed(prizes.map((door) => door + 1))}.`;
    },
    explain({ view }) {
      const bars = view.chances.map((share, door) => ({
        label: `Door ${door + 1}${door === view.held ? " (your pick)" : ""}`,
        figure: percent(share),
        share,
      }));
      return [
        html("div", {}, html("h4", {}, "Chance that it hides a prize"), barList(bars)),
        html("p", { class: "wide" }, view.reason, view.held === null ? "" : ` ${table.rowsNote}`),
        ...(view.ways.length ? [tableOfWays(view)] : []),
      ];
    },
  };
};

/** @param {View} view */
function tableOfWays({ ways, held, opened: [seen] }) {
  /** @param {Way} way */
  const winner = ({ prize }) => (prize === held ? "Keep" : "Switch");
  const rows = ways.map((way) => [
    `${way.prize + 1}`,
    way.opened === null ? "No offer" : `${way.opened + 1}`,
    fraction(way.chance),
    way.opened === null ? "–" : winner(way),
  ]);
  const caption = `Every way that it can go after you pick door ${(held ?? 0) + 1}`;
  const table = dataTable(caption, ["Prize door", "Host opens", "Chance", "What wins"], rows);
  ways.forEach((way, row) => {
    table.tBodies[0].rows[row].classList.toggle("chosen", way.opened === seen);
  });
  const left = ways.filter(({ opened }) => opened === seen);
  const [total, switching] = [left, left.filter((way) => winner(way) === "Switch")].map((subset) =>
    subset.reduce((sum, { chance }) => sum + chance, 0),
  );
  const sums =
    `You saw him open door ${seen + 1}, which leaves only what is shaded: a chance of ` +
    `${fraction(total)} in all. So switching now wins with the chance ` +
    `${fraction(switching)} ÷ ${fraction(total)} = ${fraction(switching / total)}.`;
  return html("div", { class: "wide ways" }, table, html("p", {}, sums));
}

dealers.set("games/monty_hall", dealPrizes);
addBoard("games/monty_hall", doorsBoard);
