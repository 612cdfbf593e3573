// The dealer of the high-card game's variants: more picks, refusals, and a deck of unknown size.

import { plainNumber } from "../web/format.js";
import { dealers, drawStart, END, entryOf, moveOf, statesOf } from "../web/player.js";

/** @typedef {{ fewest: number, most: number, picks: number, acceptance: number }} Setup */

const ASK = 1;

/** @type {Dealer<null>} */
const dealDeck = (table, random) => {
  const { fewest, most, picks, acceptance } = /** @type {Setup} */ (table.setup);
  const size = fewest + Math.floor(random() * (most - fewest + 1));
  const leads = Array.from({ length: size }, (_, at) => random() < 1 / (at + 1));
  const granted = leads.map(() => random() < acceptance);
  const highest = leads.lastIndexOf(true);
  /** @type {number[]} */
  const taken = [];
  let card = 0;
  /** @param {number} state */
  const showsCard = (state) =>
    /** @type {{ leads: boolean }} */ (entryOf(table.views, state)).leads === leads[card];
  return {
    secret: null,
    start: drawStart(table, random),
    play(state, action) {
      if (action === ASK && granted[card]) taken.push(card);
      card += 1;
      if (taken.length === picks || card === size) {
        const text = `The highest was card ${plainNumber(highest + 1)} of ${plainNumber(size)}.`;
        return { state: END, reward: +taken.includes(highest), outcome: { text } };
      }
      const [next] = moveOf(table, state, action)
        .branches.flatMap(([, node]) => (node === END ? [] : statesOf(table, node)))
        .filter(showsCard);
      return { state: next, reward: 0, outcome: {} };
    },
  };
};

dealers.set("games/stopping", dealDeck);
