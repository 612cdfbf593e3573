// The section in which the student plays.

import { makeBoard } from "./boards.js";
import { html, part, setUsable, variantMenu } from "./dom.js";
import { counted, plainNumber } from "./format.js";
import { actionNames, Episode, entryOf, moveOf } from "./player.js";
import { randomStream } from "./random.js";
import { Tally } from "./tally.js";
import { actionValue } from "./values.js";
import { valuesOfChoices } from "./why.js";

/** @typedef {{ tally: Tally, seed: number, game: number }} Series The games of one table. */

/** @type {(section: HTMLElement, chapter: Chapter, random: Random) => void} */
export const setUpPlay = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  const series = chapter.tables.map((table) => ({
    tally: new Tally(table),
    seed: random() * 2 ** 32,
    game: 1,
  }));
  const sit = () => new Sitting(section, chapter.board, series[menu.selectedIndex]);
  let sitting = sit();
  menu.addEventListener("change", () => {
    sitting = sit();
  });

  const ask = part(section, "ask", HTMLButtonElement);
  const why = part(section, "why", HTMLElement);
  ask.addEventListener("click", () => {
    why.hidden = !why.hidden;
    ask.setAttribute("aria-expanded", `${!why.hidden}`);
    section.classList.toggle("explaining", !why.hidden);
    // The page moves only if the first figures of the answer would be out of view.
    const figures = [...part(why, "bars", HTMLElement).children].slice(0, 3);
    if (!why.hidden) figures.pop()?.scrollIntoView({ block: "nearest" });
  });
  part(section, "again", HTMLButtonElement).addEventListener("click", () => sitting.playAgain());
  document.addEventListener("keydown", (event) => {
    if (!isForStage(event, part(section, "stage", HTMLElement))) return;
    const button = sitting.buttonFor(event.key);
    // A key that is held down would play whole games.
    if (button || (event.repeat && event.key === "Enter")) event.preventDefault();
    if (!event.repeat) button?.click();
  });
};

/**
 * Keys play the game while its stage has the focus, or is in view with no control that wants them.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} stage
 */
function isForStage({ target, ctrlKey, metaKey, altKey }, stage) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return false;
  const { top, bottom } = stage.getBoundingClientRect();
  const middle = (top + bottom) / 2;
  const isInView = middle > 0 && middle < innerHeight;
  return isInView ? !target.matches("input, select") : stage.contains(target);
}

/** The student's games of one table. */
class Sitting {
  /**
   * @param {HTMLElement} section
   * @param {string} boardName
   * @param {Series} series
   */
  constructor(section, boardName, series) {
    this.section = section;
    this.series = series;
    this.table = series.tally.table;
    this.board = makeBoard(boardName, this.table);
    const { element, controls, notes, keys } = this.board;
    this.buttons = controls?.buttons ?? plainButtons(this.table, keys);
    this.buttons.forEach((button, action) => {
      button.addEventListener("click", () => this.choose(action));
    });
    const row = () => html("div", { class: keys ? "buttons pad" : "buttons" }, ...this.buttons);
    this.fill("rules", ...rulesOf(this.table).map((words) => html("p", {}, words)));
    this.fill("board", element ?? "");
    this.fill("actions", controls?.element ?? row());
    this.fill("notes", ...(notes ? [notes] : []));
    this.fill("tally", series.tally.element());
    part(section, "arrow-keys", HTMLElement).hidden = !keys;
    this.again = part(section, "again", HTMLButtonElement);
    this.episode = this.deal();
    this.ask("");
  }

  /** Each game has a stream of its own, so that it does not depend on how earlier ones went. */
  deal() {
    const { seed, game } = this.series;
    this.fill("game-number", `Game ${plainNumber(game)}`);
    return new Episode(this.table, randomStream(seed + game));
  }

  /** @param {string} key */
  buttonFor(key) {
    if (/^[1-9]$/.test(key)) return this.buttons.filter(({ hidden }) => !hidden)[Number(key) - 1];
    return this.buttons[this.board.keys?.indexOf(key) ?? -1];
  }

  /** @type {(name: string, ...children: (Node | string)[]) => void} */
  fill(name, ...children) {
    part(this.section, name, HTMLElement).replaceChildren(...children);
  }

  /** @returns {Turn<unknown>} */
  get turn() {
    const { table } = this;
    const { state, step, deal } = this.episode;
    const [view, choices] = [entryOf(table.views, state), entryOf(table.choices, state)];
    return { state, secret: deal.secret, view, choices, step };
  }

  playAgain() {
    if (!this.episode.ended) this.series.game += 1;
    this.episode = this.deal();
    this.ask("");
    this.buttons[this.turn.choices.findIndex((words) => words !== null)].focus({
      preventScroll: true,
    });
  }

  /** @param {string} news What came of the last move. */
  ask(news) {
    const { turn, table, board } = this;
    this.offer(turn.choices);
    this.fill("status", `${news} ${board.show(turn)}`.trim());
    this.fill("why", valuesOfChoices(table, turn), ...board.explain(turn));
    // A game that only a clock may end needs a way out.
    const mayLeave = (table.mustEnd || table.timeLimit !== null) && turn.step > 0;
    setUsable(this.again, mayLeave);
    this.again.textContent = mayLeave ? "Start over" : "Play again";
    this.section.dataset.result = "";
  }

  /** @param {(string | null)[]} choices */
  offer(choices) {
    this.buttons.forEach((button, action) => {
      setUsable(button, typeof choices[action] === "string");
    });
  }

  /** @param {number} action */
  choose(action) {
    const { turn, table, episode } = this;
    if (episode.ended || typeof turn.choices[action] !== "string") return;
    const { reward, outcome } = episode.play(action);
    const { state, score, ended } = episode;
    const news = this.board.resolve(turn, { action, state, outcome, reward, score, ended });
    if (!ended) return this.ask(news);

    const exact = actionValue(table, turn.state, action, turn.step);
    this.series.tally.add(score, moveOf(table, turn.state, action).tallyRow, exact);
    this.series.game += 1;
    this.finish(news);
  }

  /** @param {string} news */
  finish(news) {
    const { table } = this;
    const { score, step } = this.episode;
    const scored = `You score ${plainNumber(score)}.`;
    const verdict = !table.countsWins ? scored : score ? "You win!" : "You lose.";
    const clock = step === table.timeLimit ? " That was the last step." : "";
    this.offer([]);
    this.fill("status", `${news}${clock} `, html("strong", {}, verdict));
    this.fill("tally", this.series.tally.element());
    const reminder = html("p", { class: "note wide" }, "This is how things stood as you chose.");
    part(this.section, "why", HTMLElement).prepend(reminder);
    this.section.dataset.result = table.countsWins && score ? "won" : "over";
    setUsable(this.again, true);
    this.again.textContent = "Play again";
    this.again.focus({ preventScroll: true });
  }
}

/**
 * A button for each action, with its words from the start, so that none moves later.
 * @param {Table} table
 * @param {(string | undefined)[]} keys
 */
function plainButtons(table, keys = []) {
  return actionNames(table).map((words, action) => {
    const button = html("button", { "data-key": keys[action] ?? "" }, words ?? "");
    button.hidden = words === null;
    return button;
  });
}

/** @param {Table} table */
function rulesOf({ rules, timeLimit, gamma }) {
  const limit = timeLimit ? [`A game lasts at most ${counted(timeLimit, "step")}.`] : [];
  const discount =
    gamma < 1 ? [`Each step's reward counts ${gamma} times as much as the last.`] : [];
  return [...rules, ...limit, ...discount];
}
