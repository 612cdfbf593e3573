// The dealer of the high-card game's variants: more picks, refusals, and a deck of unknown size.

import { dealers, drawStart, END, entryOf, moveOf, statesOf } from "../web/episode.js";
import { plainNumber } from "../web/format.js";

/** @typedef {{ fewest: number, most: number, picks: number, acceptance: number }} Setup */

const ASK = 1; // The action that asks for the present card.

/** @type {Dealer<null>} */
const dealDeck = (table, random) => {
  const { fewest, most, picks, acceptance } = /** @type {Setup} */ (table.setup);
  const size = fewest + Math.floor(random() * (most - fewest + 1));
  // In a shuffled deck, card n is the highest so far with chance 1/n, independently of the others.
  const leads = Array.from({ length: size }, (_, index) => random() < 1 / (index + 1));
  const accepts = leads.map(() => random() < acceptance);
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
      if (action === ASK && accepts[card]) taken.push(card);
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
