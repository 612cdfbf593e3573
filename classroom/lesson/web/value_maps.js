// Maps with a value and the best actions in every cell.

import { html, svg } from "./dom.js";
import { actionNames } from "./episode.js";
import { capitalized, plainNumber } from "./format.js";
import { groupAt, mapPicture, pathThrough, square } from "./map.js";
import { greedyChoices } from "./values.js";

const MOST_COLUMNS_WITH_NUMBERS = 14;

/** @typedef {{ title: string, values: ActionValues, route?: Place[] }} Panel */

/**
 * Returns a note on the discount and the time limit of the maps' values.
 * @param {GameTable} table
 */
export function discountNote({ learnerDiscount, timeLimit }) {
  const discount = learnerDiscount < 1 ? `a discount of ${learnerDiscount}` : "no discount";
  return `The values on the maps have ${discount}${timeLimit ? " and no time limit" : ""}.`;
}

/** Shows several value maps side by side, with a menu of layers if the game has several. */
export class ValueMaps {
  /**
   * @param {HTMLElement} element
   * @param {GameTable} table
   * @param {GameMap} map
   */
  constructor(element, table, map) {
    this.table = table;
    this.map = map;
    this.names = actionNames(table);
    this.letters = lettersOf(this.names, map.arrows);
    this.range = [Math.min(...map.values), Math.max(...map.values)];
    const layers = [...new Set(map.places.map(([, , layer]) => layer))].sort((a, b) => a - b);
    const options = layers.map((value) =>
      html("option", { value }, capitalized(map.layerNames[value])),
    );
    this.menu = html("select", {}, ...options);
    this.menu.addEventListener("change", () => this.draw(this.panels));
    const label = html("label", {}, html("span", {}, "Situation"), this.menu);
    label.hidden = layers.length === 1;
    this.figures = html("div", { class: "figures", style: `--columns: ${map.columns}` });
    const meanings = this.letters.flatMap((letter, action) =>
      letter ? [`${letter} is “${this.names[action]}”.`] : [],
    );
    const key = [...meanings, "Where a value has no arrow or letter, all moves tie."].join(" ");
    element.append(label, this.figures, html("p", { class: "note" }, key));
    /** @type {Panel[]} */
    this.panels = [];
  }

  /** @param {Panel[]} panels */
  draw(panels) {
    const { map, table } = this;
    this.panels = panels;
    const layer = Number(this.menu.value);
    const figures = panels.map(({ title, values, route }) => {
      const choices = greedyChoices(table, values);
      const cells = choices.flatMap((choice, state) =>
        choice && map.places[state][2] === layer ? [this.drawCell(state, choice)] : [],
      );
      const contents = route ? [pathThrough(route), ...cells] : cells;
      return html(
        "figure",
        {},
        html("figcaption", {}, title, " ", html("small", {}, this.startValueText(choices))),
        mapPicture(map, layer, `${title}${this.startMoveText(choices)}`, contents),
      );
    });
    this.figures.replaceChildren(...figures);
  }

  /** @param {(GreedyChoice | null)[]} choices */
  startValueText(choices) {
    const { start } = this.table;
    if (start.every(([, state]) => !choices[state])) return "No values yet";
    const parts = start.map(([chance, state]) => chance * (choices[state]?.value ?? 0));
    const value = plainNumber(parts.reduce((sum, part) => sum + part));
    return start.length > 1 ? `Mean of the starts: ${value}` : `At the start: ${value}`;
  }

  /** @param {(GreedyChoice | null)[]} choices */
  startMoveText(choices) {
    const { start } = this.table;
    const choice = start.length === 1 && choices[start[0][1]];
    if (!choice) return "";
    const best = choice.best.map((action) => this.names[action]).join(" or ") || "any";
    return `: at the start, the best move is ${best}.`;
  }

  /**
   * @param {number} state
   * @param {GreedyChoice} choice
   */
  drawCell(state, { value, best }) {
    const { map, letters } = this;
    const [low, high] = this.range;
    const share = Math.min(1, Math.max(0, (value - low) / (high - low || 1)));
    const arrows = best.flatMap((action) => {
      const arrow = map.arrows[action];
      if (!arrow || letters[action]) return [];
      const angle = (180 / Math.PI) * Math.atan2(arrow[0], arrow[1]);
      // Arrows that tie fan out from the middle, and one alone is centred.
      const d = best.length > 1 ? "M0 0H10M7 -3L10 0L7 3" : "M-8 0H8M3 -5L8 0L3 5";
      return [svg("path", { d, transform: `rotate(${angle})` })];
    });
    const text = best.map((action) => letters[action]).join("");
    const shift = text && arrows.length ? 9 : 0; // Tied letters and arrows stand side by side.
    const signs = [
      svg("g", { transform: `translate(${shift} 0)` }, ...arrows),
      text && svg("text", { class: "letter", x: -shift }, text),
    ];
    const hasNumbers = map.columns <= MOST_COLUMNS_WITH_NUMBERS;
    return groupAt(
      map.places[state],
      "valued",
      square({ "fill-opacity": 0.6 * share }),
      svg("g", { transform: hasNumbers ? "translate(0 -7)" : "scale(1.7)" }, ...signs),
      hasNumbers ? svg("text", { class: "value", y: 12 }, shortNumber(value)) : "",
    );
  }
}

/**
 * Returns a distinct letter for each action without an arrow of its own, and "" for the others.
 * It prefers the initials of the action's name, then the name's other letters, then any letter.
 * @param {(string | null)[]} names
 * @param {(Cell | null)[]} arrows
 */
function lettersOf(names, arrows) {
  const taken = new Set();
  return names.map((name, action) => {
    const ownsArrow = arrows[action] && arrows.map(String).indexOf(`${arrows[action]}`) === action;
    if (name === null || ownsArrow) return "";
    const words = name.toUpperCase().trim().split(/\s+/);
    const initials = words.map((word) => [...word][0]);
    const candidates = [...initials, ...words.join(""), ..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
    const letter = candidates.find((candidate) => !taken.has(candidate)) ?? `#${action}`;
    taken.add(letter);
    return letter;
  });
}

/**
 * Formats a value briefly enough to fit in a cell.
 * @param {number} value
 */
function shortNumber(value) {
  const size = Math.abs(value);
  const maximumFractionDigits = size < 1 ? 2 : size < 10 ? 1 : 0;
  const text = value.toLocaleString("en", { notation: "compact", maximumFractionDigits });
  return text
    .replace(/^-0$/, "0")
    .replace(/^(-?)0\./, "$1.")
    .replace("-", "−");
}
