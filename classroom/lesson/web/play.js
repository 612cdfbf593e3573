// The section in which the student plays.

import { makeBoard } from "./boards.js";
import { html, part, setUsable, variantMenu } from "./dom.js";
import { counted, plainNumber } from "./format.js";
import { recall, remember } from "./memory.js";
import { actionNames, entryOf } from "./player.js";
import { Series } from "./series.js";
import { tallyOf } from "./tally.js";
import { valuesOfChoices } from "./why.js";

/** @type {(section: HTMLElement, chapter: Chapter, random: Random) => void} */
export const setUpPlay = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  menu.selectedIndex = recall(chapter.title, 0);
  const series = chapter.tables.map(
    (table) => new Series(table, `${chapter.title}: ${table.name}`, random() * 2 ** 32),
  );
  const sit = () => new Sitting(section, chapter.board, series[menu.selectedIndex]);
  let sitting = sit();
  menu.addEventListener("change", () => {
    remember(chapter.title, menu.selectedIndex);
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
    if (!isForGame(event, section)) return;
    const button = sitting.buttonFor(event.key);
    // The menu would take any digit for the start of a name, as in "30 cards".
    if (button || /^\d$/.test(event.key)) event.preventDefault();
    // A key that is held down would play whole games.
    if (event.repeat && event.key === "Enter") event.preventDefault();
    if (!event.repeat) button?.click();
  });
};

/**
 * Keys play the game while its section has the focus, or its stage is in view and no control of
 * another section wants them.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} section
 */
function isForGame({ target, ctrlKey, metaKey, altKey }, section) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return false;
  const { top, bottom } = part(section, "stage", HTMLElement).getBoundingClientRect();
  const middle = (top + bottom) / 2;
  const isInView = middle > 0 && middle < innerHeight;
  return section.contains(target) || (isInView && !target.matches("input, select"));
}

/** Shows a series' present game, from where it was left, and lets the student play on. */
class Sitting {
  /**
   * @param {HTMLElement} section
   * @param {string} boardName
   * @param {Series} series
   */
  constructor(section, boardName, series) {
    this.section = section;
    this.series = series;
    this.table = series.table;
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
    this.fill("tally", ...tallyOf(series));
    part(section, "arrow-keys", HTMLElement).hidden = !keys;
    this.again = part(section, "again", HTMLButtonElement);
    this.episode = this.deal();
    this.ask("");
    for (const action of series.actionsOf()) this.play(action);
  }

  deal() {
    this.fill("game-number", `Game ${plainNumber(this.series.game)}`);
    return this.series.deal();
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
    this.series.addGame();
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
    if (this.episode.ended || typeof this.turn.choices[action] !== "string") return;
    this.series.addAction(action);
    this.play(action);
    if (this.episode.ended) this.again.focus({ preventScroll: true });
  }

  /** @param {number} action */
  play(action) {
    const { turn, episode } = this;
    const { reward, outcome } = episode.play(action);
    const { state, score, ended } = episode;
    const news = this.board.resolve(turn, { action, state, outcome, reward, score, ended });
    if (ended) this.finish(news);
    else this.ask(news);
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
    this.fill("tally", ...tallyOf(this.series));
    const reminder = html("p", { class: "note wide" }, "This is how things stood as you chose.");
    part(this.section, "why", HTMLElement).prepend(reminder);
    this.section.dataset.result = table.countsWins && score ? "won" : "over";
    setUsable(this.again, true);
    this.again.textContent = "Play again";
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
