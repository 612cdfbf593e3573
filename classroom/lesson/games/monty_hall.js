// Monty Hall's doors.

import { addBoard } from "../web/boards.js";
import { barList, dataTable, html } from "../web/dom.js";
import { fraction, percent } from "../web/format.js";
import { actionCount } from "../web/player.js";
import { drawIndex } from "../web/random.js";

/** @typedef {{ prize: number, opened: number | null, chance: number }} Way */
/**
 * @typedef {object} View
 * @property {number | null} held
 * @property {number[]} opened
 * @property {number[]} chances
 * @property {Way[]} ways
 * @property {string} text
 * @property {string} reason
 */
/** @typedef {{ text?: string, prizeChances?: number[] }} Outcome */

const [PRIZE, PIZZA] = ["🏆", "🍕"];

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
   * The first of the words is shown, and a screen reader says them all.
   * @param {{ shows?: string, isHeld: boolean, words: string }} look
   */
  draw({ shows, isHeld, words }) {
    // A door that is closing goes on showing what it hid in the last game.
    if (shows) this.contents.textContent = shows;
    this.button.classList.toggle("open", shows !== undefined);
    this.button.classList.toggle("prize", shows === PRIZE);
    this.button.classList.toggle("held", isHeld);
    const [first, ...rest] = words.split(" ");
    this.tag.replaceChildren(`${first} `, html("span", { class: "spoken" }, rest.join(" ")));
  }
}

/** @type {BoardMaker<View, Outcome>} */
const doorsBoard = (table, random) => {
  const doors = Array.from({ length: actionCount(table) }, (_, door) => new Door(door));
  const buttons = doors.map(({ button }) => button);
  return {
    element: html("div", { class: doors.length > 5 ? "doors many" : "doors" }, ...buttons),
    buttons,
    show({ view, choices }) {
      doors.forEach((door, place) => {
        door.draw({
          shows: view.opened.includes(place) ? PIZZA : undefined,
          isHeld: place === view.held,
          words: choices[place] ?? `Pizza behind door ${place + 1}`,
        });
        door.chance.textContent = fraction(view.chances[place]);
      });
      return view.text;
    },
    resolve(_, { action, outcome: { text, prizeChances } }) {
      if (!prizeChances) return "";
      const prize = drawIndex(doors.length, (door) => prizeChances[door], random);
      doors.forEach((door, place) => {
        const [isHeld, found] = [place === action, place === prize ? "Prize" : "Pizza"];
        door.draw({
          shows: place === prize ? PRIZE : PIZZA,
          isHeld,
          words: `${isHeld ? "Yours " : ""}${found} behind door ${place + 1}`,
        });
        door.chance.textContent = "";
      });
      return `${text} The prize is behind door ${prize + 1}.`;
    },
    explain({ view }) {
      const bars = view.chances.map((share, door) => ({
        label: `Door ${door + 1}${door === view.held ? " (your pick)" : ""}`,
        figure: percent(share),
        share,
      }));
      return [
        html("div", {}, html("h4", {}, "Chance that it hides the prize"), barList(bars)),
        html("p", { class: "wide" }, view.reason),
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
  const [total, switching] = [left, left.filter((way) => winner(way) === "Switch")].map((some) =>
    some.reduce((sum, { chance }) => sum + chance, 0),
  );
  const sums =
    `You saw him open door ${seen + 1}, which leaves only what is shaded: a chance of ` +
    `${fraction(total)} in all. So switching now wins with the chance ` +
    `${fraction(switching)} ÷ ${fraction(total)} = ${fraction(switching / total)}.`;
  return html("div", { class: "wide ways" }, table, html("p", {}, sums));
}

addBoard("games/monty_hall", doorsBoard);
