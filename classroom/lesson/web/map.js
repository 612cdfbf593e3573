// The map of a game whose states are cells, and values and arrows on it.

import { html, svg } from "./dom.js";
import { capitalized, plainNumber } from "./format.js";
import { actionNames, END, entryOf, moveOf } from "./player.js";

const CELL = 40;
const MOST_COLUMNS_WITH_NUMBERS = 14;
/** @type {Record<string, string>} Any other mark is written out. */
const SYMBOLS = {
  blocked: "",
  start: "S",
  goal: "🏁",
  hole: "🕳️",
  cliff: "🌊",
  red: "R",
  green: "G",
  yellow: "Y",
  blue: "B",
  destination: "🏁",
  passenger: "🧍",
  player: "🙂",
  taxi: "🚕",
};

/** @typedef {(number[] | null)[]} ActionValues By state and action. Null where there are none. */

/** @type {(cell: number[], look: string, ...children: (Node | string)[]) => SVGElement} */
const at = ([row, column], look, ...children) =>
  svg(
    "g",
    { class: look, transform: `translate(${(column + 0.5) * CELL} ${(row + 0.5) * CELL})` },
    ...children,
  );

/** @param {Record<string, string | number>} [look] */
const square = (look = {}) =>
  svg("rect", { x: -CELL / 2, y: -CELL / 2, width: CELL, height: CELL, ...look });

/** @type {(cell: number[], word: string) => SVGElement} */
export const figureAt = (cell, word) => at(cell, word, svg("text", {}, SYMBOLS[word]));

/**
 * The cells with their marks, the walls, and what lies on this layer.
 * @param {GameMap} map
 * @param {number} layer
 * @param {string} summary What a screen reader says in place of the picture.
 * @param {SVGElement[]} contents
 */
export function mapPicture({ rows, columns, marks, walls, layerMarks }, layer, summary, contents) {
  const [width, height] = [columns * CELL, rows * CELL];
  const lines = [
    ...Array.from({ length: rows + 1 }, (_, row) => `M0 ${row * CELL}H${width}`),
    ...Array.from({ length: columns + 1 }, (_, column) => `M${column * CELL} 0V${height}`),
  ];
  const bricks = walls.map(([row, column]) => `M${(column + 1) * CELL} ${row * CELL}v${CELL}`);
  return svg(
    "svg",
    {
      class: "map",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": summary,
      style: `--rows: ${rows}; --columns: ${columns}`,
    },
    svg("rect", { class: "ground", width, height }),
    ...marks.map(([row, column, word]) =>
      at(
        [row, column],
        `mark ${word in SYMBOLS ? word : "ending"}`,
        square(),
        svg("text", {}, SYMBOLS[word] ?? word),
      ),
    ),
    svg("path", { class: "lines", d: lines.join("") }),
    svg("path", { class: "walls", d: bricks.join("") }),
    svg("g", {}, ...contents),
    ...Object.entries(layerMarks[layer] ?? {}).flatMap(([word, cell]) =>
      cell ? [figureAt(cell, word)] : [],
    ),
  );
}

/**
 * What the symbols on a map stand for.
 * @param {GameMap} map
 */
export function mapLegend({ marks, layerMarks }) {
  const words = layerMarks.length ? Object.keys(layerMarks[0]) : marks.map(([, , word]) => word);
  const meanings = words.map((word) => {
    if (word === "blocked") return "Grey cells are out of reach";
    return word in SYMBOLS ? `${SYMBOLS[word]} ${word}` : "Gold cells end the game";
  });
  return [...new Set(meanings)].join(" · ");
}

/**
 * What the values on this game's maps count.
 * @param {Table} table
 */
export function discountNote({ learnerDiscount, timeLimit }) {
  const discount = learnerDiscount < 1 ? `a discount of ${learnerDiscount}` : "no discount";
  return `The values on the maps have ${discount}${timeLimit ? " and no time limit" : ""}.`;
}

/** Maps side by side, each with a value and the best actions in every cell. */
export class ValueMaps {
  /**
   * @param {HTMLElement} element
   * @param {Table} table
   * @param {GameMap} map
   */
  constructor(element, table, map) {
    this.table = table;
    this.map = map;
    this.names = actionNames(table);
    this.range = [Math.min(...map.values), Math.max(...map.values)];
    const layers = [...new Set(map.places.map(([, , layer]) => layer))].sort((a, b) => a - b);
    const options = layers.map((value) =>
      html("option", { value }, capitalized(map.layerNames[value])),
    );
    this.menu = html("select", {}, ...options);
    this.menu.addEventListener("change", () => this.draw(this.panels, this.hasRoutes));
    const label = html("label", {}, html("span", {}, "Situation"), this.menu);
    label.hidden = layers.length === 1;
    this.figures = html("div", { class: "figures", style: `--columns: ${map.columns}` });
    const letters = this.names.flatMap((name, action) =>
      name && !map.arrows[action] ? [`${initial(name)} is “${name}”.`] : [],
    );
    element.append(label, this.figures, html("p", { class: "note" }, letters.join(" ")));
    /** @type {[title: string, values: ActionValues][]} */
    this.panels = [];
    this.hasRoutes = false;
  }

  /** @param {[title: string, values: ActionValues][]} panels */
  draw(panels, hasRoutes = false) {
    const { map, table } = this;
    [this.panels, this.hasRoutes] = [panels, hasRoutes];
    const layer = Number(this.menu.value);
    const figures = panels.map(([title, actionValues]) => {
      const choices = actionValues.map((values, state) => values && choiceOf(table, state, values));
      const cells = choices.flatMap((choice, state) =>
        choice && map.places[state][2] === layer ? [this.cell(state, choice)] : [],
      );
      const route = hasRoutes && table.start.length === 1 ? [this.route(choices)] : [];
      const summary = `${title}: ${this.summary(choices)}`;
      return html(
        "figure",
        {},
        html("figcaption", {}, title),
        mapPicture(map, layer, summary, [...route, ...cells]),
      );
    });
    this.figures.replaceChildren(...figures);
  }

  /** @param {(Choice | null)[]} choices */
  summary(choices) {
    const choice = choices[this.table.start[0][1]];
    if (!choice) return "no values yet.";
    const best = choice.best.map((action) => this.names[action]).join(" or ") || "any";
    return `at the start, the value is ${plainNumber(choice.value)} and the best move is ${best}.`;
  }

  /**
   * @param {number} state
   * @param {Choice} choice
   */
  cell(state, { value, best }) {
    const {
      map,
      range: [low, high],
    } = this;
    const share = Math.min(1, Math.max(0, (value - low) / (high - low || 1)));
    const signs = best.map((action) => {
      const arrow = map.arrows[action];
      if (!arrow) return svg("text", { class: "letter" }, initial(this.names[action] ?? ""));
      const turn = (180 / Math.PI) * Math.atan2(arrow[0], arrow[1]);
      // Arrows that tie fan out from the middle, and one alone is centred.
      const d = best.length > 1 ? "M0 0H10M7 -3L10 0L7 3" : "M-8 0H8M3 -5L8 0L3 5";
      return svg("path", { d, transform: `rotate(${turn})` });
    });
    const hasNumbers = map.columns <= MOST_COLUMNS_WITH_NUMBERS;
    return at(
      map.places[state],
      "valued",
      square({ "fill-opacity": 0.6 * share }),
      svg("g", { transform: hasNumbers ? "translate(0 -7)" : "scale(1.7)" }, ...signs),
      hasNumbers ? svg("text", { class: "value", y: 12 }, shortNumber(value)) : "",
    );
  }

  /**
   * Where the first of the best actions most likely leads, from the start.
   * @param {(Choice | null)[]} choices
   */
  route(choices) {
    const { table, map } = this;
    const visited = new Set();
    /** @type {number[][]} */
    const cells = [];
    for (let [[, state]] = table.start; state !== END && !visited.has(state); ) {
      visited.add(state);
      cells.push(map.places[state]);
      const action = choices[state]?.best[0];
      if (action === undefined) break;
      const { branches } = moveOf(table, state, action);
      const [chance, next, , outcome] = branches.reduce((a, b) => (b[0] > a[0] ? b : a));
      if (chance <= 0.5) break;
      if (next === END) cells.push(/** @type {{ place: Place }} */ (table.outcomes[outcome]).place);
      state = next;
    }
    const points = cells.map(([row, column]) => `${(column + 0.5) * CELL},${(row + 0.5) * CELL}`);
    return svg("polyline", { class: "route", points: points.join(" ") });
  }
}

/** @typedef {{ value: number, best: number[] }} Choice No action is listed if all of them tie. */

/** @type {(table: Table, state: number, actionValues: number[]) => Choice} */
const choiceOf = (table, state, actionValues) => {
  const allowed = entryOf(table.choices, state).flatMap((words, at) =>
    words === null ? [] : [at],
  );
  const value = Math.max(...allowed.map((action) => actionValues[action]));
  const best = allowed.filter((action) => actionValues[action] >= value - 1e-10 * Math.abs(value));
  return { value, best: best.length === allowed.length && best.length > 1 ? [] : best };
};

/** @param {string} name */
const initial = (name) => [...name.trim()][0].toUpperCase();

/**
 * A value in as few letters as a cell has room for.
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
