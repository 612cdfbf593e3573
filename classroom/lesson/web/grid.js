// The board of a game whose states are cells.

import { addBoard } from "./boards.js";
import { html } from "./dom.js";
import { actionNames, entryOf } from "./episode.js";
import { capitalized, plainNumber, progressText } from "./format.js";
import { figureAt, mapLegend, mapPicture } from "./map.js";

/** @typedef {{ text: string }} View */
/** @typedef {{ place?: Place, text?: string, falls?: boolean, isUnplaced?: boolean }} Outcome */

/** @type {Record<string, string>} */
const KEYS = { "-1,0": "ArrowUp", "1,0": "ArrowDown", "0,-1": "ArrowLeft", "0,1": "ArrowRight" };
/** @type {Record<string, string>} */
const ENDINGS = { goal: " You reach the goal.", hole: " You fall into a hole." };

/** @type {BoardMaker<View, Outcome>} */
const gridBoard = (table) => {
  const map = /** @type {GameMap} */ (table.map);
  const names = actionNames(table);
  const progress = html("p", { class: "progress" });
  const picture = html("div");
  const caption = html("p", { class: "whereabouts steady", "aria-live": "polite" });
  const legend = html("p", { class: "progress" }, mapLegend(map));
  const keys = map.arrows.map((arrow) => KEYS[`${arrow}`]);

  /** @type {(place: Place, text: string) => void} */
  const draw = ([row, column, layer], text) => {
    const objects = Object.entries(map.layerMarks[layer] ?? {});
    const carried = objects.flatMap(([word, cell]) => (cell ? [] : [word]));
    const figures = [map.piece, ...carried].map((word) => figureAt([row, column], word));
    picture.replaceChildren(mapPicture(map, layer, "The map", figures));
    caption.textContent = capitalized(text);
  };

  /** @type {(from: Place, to: Place, action: number) => string} How a move missed its aim. */
  const detourText = (from, to, action) => {
    const [aim, step] = [map.arrows[action], `${[to[0] - from[0], to[1] - from[1]]}`];
    if (!aim || `${aim}` === step) return "";
    if (step === "0,0") return ", but stayed where you were";
    const direction = names[map.arrows.findIndex((arrow) => `${arrow}` === step)];
    return direction ? `, but went “${direction}”` : "";
  };

  return {
    element: html("div", { class: "grid" }, progress, picture, legend, caption),
    // Of two actions that aim the same way, the first has the key.
    keys: keys.map((key, action) => (keys.indexOf(key) === action ? key : undefined)),
    show({ state, view, step, score }) {
      progress.textContent = progressText(table, step, score);
      draw(map.places[state], view.text);
      return "Which way?";
    },
    resolve({ state: from, step }, { action, state, outcome, reward, score, ended }) {
      const { place = map.places[state], falls, isUnplaced } = outcome;
      const { text } = /** @type {View} */ (entryOf(table.views, state));
      progress.textContent = progressText(table, step, score);
      if (ended) draw(place, outcome.text ?? text);
      const mark = map.marks.find(([row, column]) => row === place[0] && column === place[1]);
      const movement = isUnplaced
        ? ", which ended the game"
        : detourText(map.places[from], place, action);
      const consequence = falls ? ", and fell off the cliff" : movement;
      const rewardText = reward && !table.countsWins ? ` That paid ${plainNumber(reward)}.` : "";
      return `You chose “${names[action]}”${consequence}.${rewardText}${ENDINGS[mark?.[2] ?? ""] ?? ""}`;
    },
    explain: () => [],
  };
};

addBoard("web/grid", gridBoard);
