// The high-card game's dealer and deck.

import { addBoard } from "../web/boards.js";
import { html } from "../web/dom.js";
import { dealers, END, entryOf, moveOf } from "../web/episode.js";
import { counted, plainNumber } from "../web/format.js";
import { randomStream } from "../web/random.js";

/** @typedef {{ place: number, rank: number }} View */
/** @typedef {{ rewards: number[], showsRank: boolean }} Setup The rewards go by rank in the deck. */
/** @typedef {{ ranks: number[], seed: number }} Deck Each card's rank among those up to it. */

const [MOST_WITH_NUMBERS, MOST_IN_HISTORY] = [10, 100];

/**
 * Returns the rank in the whole deck of the card at this place, counted from 1.
 * @type {(ranks: number[], place: number) => number}
 */
const rankInDeck = (ranks, place) =>
  ranks.slice(place).reduce((rank, later) => (later <= rank ? rank + 1 : rank), ranks[place - 1]);

/** @type {Dealer<Deck>} In a shuffled deck, the ranks so far are uniform and independent. */
const dealCards = (table, random) => {
  const { rewards, showsRank } = /** @type {Setup} */ (table.setup);
  const ranks = rewards.map((_, index) => 1 + Math.floor(random() * (index + 1)));
  return {
    secret: { ranks, seed: random() * 2 ** 32 },
    start: 0,
    play(state, action) {
      const { place } = /** @type {View} */ (entryOf(table.views, state));
      const [[, node]] = moveOf(table, state, action).branches;
      if (node === END) {
        return { state: END, reward: rewards[rankInDeck(ranks, place) - 1], outcome: {} };
      }
      const shown = showsRank ? ranks[place] : Math.min(ranks[place], 2);
      return { state: table.firstState[node] + shown - 1, reward: 0, outcome: {} };
    },
  };
};

/**
 * Returns the number printed on each card. It depends only on the cards so far, so it tells nothing
 * of those to come, and the exact values hold for a player who reads it.
 * @param {Deck} deck
 */
export function numbersOf({ ranks, seed }) {
  const random = randomStream(seed);
  /** @type {number[]} From the highest down. */
  const sorted = [];
  return ranks.map((rank) => {
    const below = sorted[rank - 1] ?? 0.4 * (sorted[rank - 2] ?? 400);
    const above = sorted[rank - 2] ?? below + 100 + 300 * random();
    const number = below + (above - below) * (0.25 + 0.5 * random());
    const decimals = Math.max(0, Math.ceil(-Math.log10((above - below) / 3)));
    sorted.splice(rank - 1, 0, Number(number.toFixed(decimals)));
    return sorted[rank - 1];
  });
}

/** @type {(number: number, leads: boolean, standing: string) => HTMLElement} */
const turnedCard = (number, leads, standing) => {
  const face = html(
    "div",
    { class: leads ? "face leads" : "face" },
    html("span", { class: `${number}`.length > 5 ? "number long" : "number" }, `${number}`),
    `${leads ? "★ " : ""}${standing} so far`,
  );
  return html("div", { class: "card turned" }, html("div", { class: "back" }), face);
};

/** @type {BoardMaker<View, unknown, Deck>} */
const cardsBoard = (table) => {
  const { rewards, showsRank } = /** @type {Setup} */ (table.setup);
  const deckSize = rewards.length;
  const progress = html("p", { class: "progress" });
  const left = html("span", { class: "left" });
  const deck = html("div", { class: "card deck" }, html("div", { class: "back" }, left));
  const spot = html("div", { class: "spot" });
  const history = html("div", {
    class: deckSize > MOST_WITH_NUMBERS ? "history small" : "history",
  });
  history.hidden = deckSize > MOST_IN_HISTORY;
  const piles = html("div", { class: "piles" }, deck, spot);
  /** @type {number[]} */
  let numbers = [];

  /** @type {(shown: number, classOf: (index: number) => string) => void} */
  const drawHistory = (shown, classOf) =>
    history.replaceChildren(
      ...numbers.map((number, index) =>
        index < shown ? html("span", { class: classOf(index) }, `${number}`) : html("span"),
      ),
    );

  return {
    // The words that `show` returns say all that this picture does.
    element: html("div", { "aria-hidden": "true" }, progress, piles, history),
    show({ view: { place, rank }, secret, step }) {
      if (step === 0) numbers = numbersOf(secret);
      const [number, highest] = [numbers[place - 1], Math.max(...numbers.slice(0, place))];
      const which = `Card ${plainNumber(place)} of ${plainNumber(deckSize)}`;
      const other = showsRank ? `rank ${rank}` : "not the highest";
      const standing = rank === 1 ? "the highest" : other;
      drawHistory(place, (index) => (secret.ranks[index] === 1 ? "leads" : "passed"));
      progress.textContent = `${which} · Highest ${highest}`;
      left.textContent = `${plainNumber(deckSize - place)} left`;
      deck.classList.toggle("empty", place === deckSize);
      spot.replaceChildren(turnedCard(number, rank === 1, standing));
      const question = place === deckSize ? "You have to take it." : "Take it, or go on?";
      return `${which} shows ${number}, which is ${standing} so far. ${question}`;
    },
    resolve({ view: { place }, state: from, secret }, { ended, state }) {
      // If the state has moved on, it is a time limit that ends the game, and no card is taken.
      if (!ended || state !== from) return "";
      const top = numbers.indexOf(Math.max(...numbers));
      drawHistory(
        deckSize,
        (index) => `${index === top ? "leads" : "passed"} ${index === place - 1 ? "taken" : ""}`,
      );
      const taken = `You take card ${plainNumber(place)}`;
      if (top === place - 1) return `${taken}, the highest of all.`;
      const rank = plainNumber(rankInDeck(secret.ranks, place));
      return `${taken}, which has rank ${rank} in the deck. The highest was card ${plainNumber(top + 1)}, with ${numbers[top]}.`;
    },
    explain({ view: { place, rank } }) {
      const seen = `${counted(place, "card")} of ${plainNumber(deckSize)}`;
      const reasonForRanks =
        `You have seen ${seen}. Each card to come may beat this one and push it down a rank, so ` +
        "the more you have seen, the more its rank so far tells of its rank in the deck.";
      const reasonForBest =
        rank === 1
          ? `This card wins if the deck's highest lies in the part that you have seen, which is ${seen}. ` +
            "The more you have seen, the likelier that is, and the less there is left to hope for by going on."
          : "An earlier card was higher, so this one cannot be the highest of the deck.";
      const reason = html("p", {}, showsRank ? reasonForRanks : reasonForBest);
      return [html("div", {}, html("h4", {}, "Where it comes from"), reason)];
    },
  };
};

dealers.set("games/high_card", dealCards);
addBoard("games/high_card", cardsBoard);
