// The high-card game's deck.

import { addBoard } from "../web/boards.js";
import { html } from "../web/dom.js";
import { counted, plainNumber } from "../web/format.js";

/** @typedef {{ place: number, leads: boolean, deckSize: number }} View */

/** @param {View} view */
function turnedCard({ leads }) {
  const face = html(
    "div",
    { class: leads ? "face leads" : "face" },
    html("span", { class: "symbol" }, leads ? "★" : "▼"),
    leads ? "Highest so far" : "Not the highest",
  );
  return html("div", { class: "card turned" }, html("div", { class: "back" }), face);
}

/** @type {BoardMaker<View, unknown>} */
const cardsBoard = () => {
  const progress = html("p", { class: "progress" });
  const left = html("span", { class: "left" });
  const deck = html("div", { class: "card deck" }, html("div", { class: "back" }, left));
  const spot = html("div", { class: "spot" });
  const history = html("div", { class: "history" });
  const piles = html("div", { class: "piles" }, deck, spot);
  return {
    // The words that `show` returns say all that this picture does.
    element: html("div", { "aria-hidden": "true" }, progress, piles, history),
    show({ view, step }) {
      const { place, leads, deckSize } = view;
      const which = `Card ${plainNumber(place)} of ${plainNumber(deckSize)}`;
      if (step === 0) history.replaceChildren();
      history.append(html("span", { class: leads ? "leads" : "" }, leads ? "★" : ""));
      progress.textContent = which;
      left.textContent = `${plainNumber(deckSize - place)} left`;
      deck.classList.toggle("empty", place === deckSize);
      spot.replaceChildren(turnedCard(view));
      const question = place === deckSize ? "You have to take it." : "Take it, or go on?";
      return `${which} is ${leads ? "" : "not "}the highest so far. ${question}`;
    },
    resolve({ view: { place, leads } }, { ended, reward }) {
      if (!ended) return "";
      const beaten = leads ? "a higher one was still in the deck" : "a higher one had gone by";
      return `You take card ${plainNumber(place)}, ${reward ? "the highest of all" : `but ${beaten}`}.`;
    },
    explain({ view: { place, leads, deckSize } }) {
      const reason = leads
        ? `This card wins if the deck's highest lies in the part that you have seen, which is ` +
          `${counted(place, "card")} of ${plainNumber(deckSize)}. The more you have seen, the ` +
          "likelier that is, and the less there is left to hope for by going on."
        : "An earlier card was higher, so this one cannot be the highest of the deck.";
      return [html("div", {}, html("h4", {}, "Where it comes from"), html("p", {}, reason))];
    },
  };
};

addBoard("games/high_card", cardsBoard);
