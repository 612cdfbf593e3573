// A line chart, drawn at the size that it is shown so that its text stays readable on a phone.

import { html, svg } from "./dom.js";

const MARGIN = { left: 52, right: 24, top: 30, bottom: 44 };

export class Chart {
  /** @param {HTMLElement} element Its height comes from the styles. */
  constructor(element) {
    this.canvas = html("div", { class: "canvas", role: "img" });
    this.legend = html("div", { class: "legend", "aria-hidden": "true" });
    element.append(this.canvas, this.legend);
    /** @type {Plot | null} */
    this.plot = null;
    new ResizeObserver(() => this.plot && this.draw(this.plot)).observe(this.canvas);
  }

  /** @param {Plot} plot */
  draw(plot) {
    this.plot = plot;
    this.canvas.setAttribute("aria-label", plot.summary);
    const legend = plot.lines.flatMap(({ className, label }) =>
      label ? [html("span", { class: className }, label)] : [],
    );
    this.legend.replaceChildren(...legend);
    const { clientWidth, clientHeight } = this.canvas;
    if (clientWidth) this.canvas.replaceChildren(plotAsSvg(plot, clientWidth, clientHeight));
  }
}

/**
 * A range that holds these values with some room to spare.
 * @param {number[]} values
 * @returns {[number, number]}
 */
export function rangeAround(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = 0.1 * (high - low > 1e-9 * Math.abs(high) ? high - low : Math.abs(high) || 1);
  return [low - room, high + room];
}

/** @type {(plot: Plot, width: number, height: number) => SVGElement} */
const plotAsSvg = (plot, width, height) => {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const scale = plot.xIsLogarithmic ? Math.log10 : Number;
  const [xLow, xHigh] = plot.xRange.map(scale);
  const [yLow, yHigh] = plot.yRange;
  /** @param {number} x */
  const toPixelX = (x) =>
    MARGIN.left + ((right - MARGIN.left) * (scale(x) - xLow)) / (xHigh - xLow);
  /** @param {number} y */
  const toPixelY = (y) => bottom - ((bottom - MARGIN.top) * (y - yLow)) / (yHigh - yLow);

  const xTicks = plot.xIsLogarithmic
    ? Array.from({ length: Math.floor(xHigh) + 1 }, (_, power) => 10 ** power)
    : roundTicks(xLow, xHigh, width / 110).filter(Number.isInteger);
  /** @param {number} y */
  const yText = (y) =>
    plot.yIsChance ? `${tickText(100 * y, plot.yRange)}%` : tickText(y, plot.yRange);
  const yAxis = roundTicks(yLow, yHigh, height / 40).flatMap((y) => [
    svg("line", { class: "level", x1: MARGIN.left, x2: right, y1: toPixelY(y), y2: toPixelY(y) }),
    label(MARGIN.left - 6, toPixelY(y) + 4, "end", yText(y)),
  ]);
  const lines = plot.lines.map(({ points, className }) => {
    const corners = points.map(([x, y]) => `${toPixelX(x).toFixed(1)},${toPixelY(y).toFixed(1)}`);
    return svg("polyline", { class: className, points: corners.join(" ") });
  });
  const dots = plot.dot
    ? [svg("circle", { r: 5, cx: toPixelX(plot.dot[0]), cy: toPixelY(plot.dot[1]) })]
    : [];
  const flags = (plot.flag ? [plot.flag] : []).flatMap(({ point: [x, y], label: text }) => [
    svg("polyline", {
      class: "target",
      points: `${toPixelX(x)},${bottom} ${toPixelX(x)},${toPixelY(y)}`,
    }),
    label(toPixelX(x) + 6, bottom - 8, "start", text),
  ]);
  return svg(
    "svg",
    { width, height, "aria-hidden": "true" },
    ...yAxis,
    ...xTicks.map((x) => label(toPixelX(x), bottom + 18, "middle", tickText(x, plot.xRange))),
    label(0, 13, "start", plot.yLabel),
    label((MARGIN.left + right) / 2, height - 5, "middle", plot.xLabel),
    ...flags,
    // A nested <svg> clips the lines at the x axis.
    svg("svg", { width, height: bottom + 2 }, ...lines),
    ...dots,
  );
};

/** @type {(x: number, y: number, anchor: string, text: string) => SVGElement} */
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

/** @type {(tick: number, range: [number, number]) => string} */
const tickText = (tick, range) => {
  const notation = Math.max(...range.map(Math.abs)) > 10_000 ? "compact" : "standard";
  return (tick + 0) // Adding 0 turns -0 into 0.
    .toLocaleString("en", { notation, maximumSignificantDigits: 6 })
    .replace("-", "−");
};

/**
 * Returns about `wanted` ticks, spaced by 1, 2 or 5 times a power of ten.
 * @type {(low: number, high: number, wanted: number) => number[]}
 */
const roundTicks = (low, high, wanted) => {
  const rough = (high - low) / Math.max(wanted, 3);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * ([1, 2, 5].find((multiple) => multiple * unit >= rough) ?? 10);
  const first = Math.ceil(low / gap);
  const count = Math.floor(high / gap + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * gap);
};
