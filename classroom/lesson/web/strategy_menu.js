import { Chart, rangeAround } from "./chart.js";
import { byClass, html } from "./dom.js";
import { capitalized, valueName, valueText } from "./format.js";

/** The choice of a strategy: a menu, and a slider for those that differ in one number. */
export class StrategyMenu {
  /**
   * @param {HTMLElement} section
   * @param {GameTable} table
   * @param {() => void} onChange
   */
  constructor(section, table, onChange) {
    this.menu = byClass(section, "strategy", HTMLSelectElement);
    this.sliderBox = byClass(section, "slider");
    this.range = byClass(section, "slider-input", HTMLInputElement);
    this.chart = new Chart(byClass(section, "slider-chart"));
    this.table = table;
    this.setTable(table);
    const update = () => {
      this.drawSlider();
      onChange();
    };
    this.menu.addEventListener("change", update);
    this.range.addEventListener("input", update);
  }

  /** @param {GameTable} table */
  setTable(table) {
    const { slider, strategies } = table;
    const labels = [...(slider ? [slider.title] : []), ...strategies.map(({ label }) => label)];
    const chosen = this.menu.value;
    this.table = table;
    this.menu.replaceChildren(...labels.map((label) => html("option", {}, label)));
    this.menu.selectedIndex = Math.max(0, labels.indexOf(chosen));
    if (slider) {
      this.range.max = `${slider.numbers.length - 1}`;
      this.range.valueAsNumber = slider.start;
    }
    this.drawSlider();
  }

  get chosen() {
    const { slider, strategies } = this.table;
    const sliding = slider ? [slider.strategies[this.range.valueAsNumber]] : [];
    return [...sliding, ...strategies][this.menu.selectedIndex];
  }

  drawSlider() {
    const { table, sliderBox } = this;
    const { slider } = table;
    sliderBox.hidden = !slider || this.menu.selectedIndex > 0;
    if (!slider || sliderBox.hidden) return;

    const number = slider.numbers[this.range.valueAsNumber];
    const values = slider.strategies.map(({ value }) => value);
    const highest = Math.max(...values);
    const peak = slider.numbers[values.findIndex((value) => value > highest - 1e-12)];
    const verdict = highest > table.optimum - 1e-12 ? " No strategy does better." : "";
    const best = `The best setting is ${peak}, with ${valueText(table, highest)}.${verdict}`;
    const valueInWords = `${valueName(table)} ${valueText(table, this.chosen.value)}`;
    byClass(sliderBox, "slider-label").textContent =
      `${slider.label}: ${number} (${valueText(table, this.chosen.value)})`;
    byClass(sliderBox, "slider-best").textContent = best;
    byClass(sliderBox, "slider-note").textContent = slider.note;
    this.range.setAttribute("aria-valuetext", `${number}, with an exact ${valueInWords}`);
    this.chart.draw({
      summary: `The exact ${valueName(table)} for each setting. It is highest at ${peak}.`,
      xLabel: slider.label,
      xRange: [slider.numbers[0], Math.max(slider.numbers[0] + 1, ...slider.numbers)],
      yLabel: capitalized(`exact ${valueName(table)}`),
      yRange: [Math.min(0, ...values), rangeAround([0, ...values])[1]],
      yIsChance: table.countsWins,
      lines: [
        {
          points: values.map((value, index) => [slider.numbers[index], value]),
          className: "curve",
        },
      ],
      flag: { point: [peak, highest], label: `best: ${peak}` },
      dot: [number, this.chosen.value],
    });
  }
}
