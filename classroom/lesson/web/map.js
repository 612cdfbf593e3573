// Draws the map of a grid game as SVG.

import { svg } from "./dom.js";

const CELL = 40;
/** @type {Record<string, string>} Any other mark is written out. */
const SYMBOLS = {
  blocked: "",
  exit: "🚪",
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
/** @type {Record<string, string>} */
const MEANINGS = {
  blocked: "You never stand on a grey cell",
  exit: `${SYMBOLS.exit} A move from here can end the game`,
};

/** @type {(cell: number[], className: string, ...children: (Node | string)[]) => SVGElement} */
export const groupAt = ([row, column], className, ...children) =>
  svg(
    "g",
    { class: className, transform: `translate(${(column + 0.5) * CELL} ${(row + 0.5) * CELL})` },
    ...children,
  );

/** @param {Record<string, string | number>} [attributes] */
export const square = (attributes = {}) =>
  svg("rect", { x: -CELL / 2, y: -CELL / 2, width: CELL, height: CELL, ...attributes });

/** @type {(cell: number[], word: string) => SVGElement} */
export const figureAt = (cell, word) => groupAt(cell, word, svg("text", {}, SYMBOLS[word]));

/** @param {Place[]} places */
export function pathThrough(places) {
  const points = places.map(([row, column]) => `${(column + 0.5) * CELL},${(row + 0.5) * CELL}`);
  return svg("polyline", { class: "route", points: points.join(" ") });
}

/**
 * Draws the cells with their marks, the walls, the given contents, and this layer's objects.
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
  const wallLines = walls.map(([row, column]) => `M${(column + 1) * CELL} ${row * CELL}v${CELL}`);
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
      groupAt(
        [row, column],
        `mark ${word in SYMBOLS ? word : "ending"}`,
        square(),
        svg("text", {}, SYMBOLS[word] ?? word),
      ),
    ),
    svg("path", { class: "lines", d: lines.join("") }),
    svg("path", { class: "walls", d: wallLines.join("") }),
    svg("g", {}, ...contents),
    ...Object.entries(layerMarks[layer] ?? {}).flatMap(([word, cell]) =>
      cell ? [figureAt(cell, word)] : [],
    ),
  );
}

/**
 * Returns a line that explains the map's symbols.
 * @param {GameMap} map
 */
export function mapLegend({ marks, layerMarks }) {
  const words = layerMarks.length ? Object.keys(layerMarks[0]) : marks.map(([, , word]) => word);
  const meanings = words.map((word) => {
    if (word in MEANINGS) return MEANINGS[word];
    return word in SYMBOLS ? `${SYMBOLS[word]} ${word}` : "Gold cells end the game";
  });
  return [...new Set(meanings)].join(" · ");
}
