// The section in which the student plays.

import { actionValueBars } from "./action_values.js";
import { makeBoard } from "./boards.js";
import { byClass, html, setEnabled, variantMenu } from "./dom.js";
import { actionNames, allowedActions, entryOf } from "./episode.js";
import { counted, plainNumber } from "./format.js";
import { GameHistory } from "./history.js";
import { recall, remember } from "./storage.js";
import { tallyOf } from "./tally.js";

/** @type {(section: HTMLElement, chapter: Chapter, random: RandomStream) => void} */
export const setUpPlay = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  menu.selectedIndex = recall(chapter.title, 0);
  const histories = chapter.tables.map(
    (table) => new GameHistory(table, `${chapter.title}: ${table.name}`, random() * 2 ** 32),
  );
  const newScreen = () => new GameScreen(section, chapter.board, histories[menu.selectedIndex]);
  let screen = newScreen();
  menu.addEventListener("change", () => {
    remember(chapter.title, menu.selectedIndex);
    screen = newScreen();
  });

  const ask = byClass(section, "ask", HTMLButtonElement);
  const why = byClass(section, "why");
  ask.addEventListener("click", () => {
    why.hidden = !why.hidden;
    ask.setAttribute("aria-expanded", `${!why.hidden}`);
    section.classList.toggle("explaining", !why.hidden);
    // The page moves only if the first figures of the answer would be out of view.
    const figures = [...byClass(why, "bars").children].slice(0, 3);
    if (!why.hidden) figures.pop()?.scrollIntoView({ block: "nearest" });
  });
  byClass(section, "again").addEventListener("click", () => screen.playAgain());
  document.addEventListener("keydown", (event) => {
    if (!isForGame(event, section)) return;
    const button = screen.buttonFor(event.key);
    // The menu would take any digit for the start of a name, as in "30 cards".
    if (button || /^\d$/.test(event.key)) event.preventDefault();
    // A key that is held down would play whole games.
    if (event.repeat && event.key === "Enter") event.preventDefault();
    if (!event.repeat) button?.click();
  });
};

/**
 * Whether a key press is meant for the game. It is if the game's section has the focus, or if the
 * game is in view and no input field has the focus.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} section
 */
function isForGame({ target, ctrlKey, metaKey, altKey }, section) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return false;
  const { top, bottom } = byClass(section, "stage").getBoundingClientRect();
  const middle = (top + bottom) / 2;
  const isInView = middle > 0 && middle < innerHeight;
  return section.contains(target) || (isInView && !target.matches("input, select"));
}

/** Shows the present game of a history, replayed to where it was left, and takes the moves. */
class GameScreen {
  /**
   * @param {HTMLElement} section
   * @param {string} boardName
   * @param {GameHistory} history
   */
  constructor(section, boardName, history) {
    this.section = section;
    this.history = history;
    this.table = history.table;
    this.board = makeBoard(boardName, this.table);
    const { element, controls, notes, keys } = this.board;
    this.buttons = controls?.buttons ?? plainButtons(this.table, keys);
    this.buttons.forEach((button, action) => {
      button.addEventListener("click", () => this.choose(action));
    });
    const row = () => html("div", { class: keys ? "buttons pad" : "buttons" }, ...this.buttons);
    this.fill("rules", ...rulesOf(this.table).map((text) => html("p", {}, text)));
    this.fill("board", element ?? "");
    this.fill("actions", controls?.element ?? row());
    this.fill("notes", ...(notes ? [notes] : []));
    this.fill("tally", ...tallyOf(history));
    byClass(section, "arrow-keys").hidden = !keys;
    this.again = byClass(section, "again", HTMLButtonElement);
    this.episode = this.deal();
    this.showDecision("");
    for (const action of history.actionsOf()) this.play(action);
  }

  deal() {
    this.fill("game-number", `Game ${plainNumber(this.history.game)}`);
    return this.history.deal();
  }

  /** @param {string} key */
  buttonFor(key) {
    if (/^[1-9]$/.test(key)) return this.buttons.filter(({ hidden }) => !hidden)[Number(key) - 1];
    return this.buttons[this.board.keys?.indexOf(key) ?? -1];
  }

  /** @type {(name: string, ...children: (Node | string)[]) => void} */
  fill(name, ...children) {
    byClass(this.section, name).replaceChildren(...children);
  }

  /** @returns {Decision<unknown>} */
  get decision() {
    const { table } = this;
    const { state, step, score, deal } = this.episode;
    const [view, choices] = [entryOf(table.views, state), entryOf(table.choices, state)];
    return { state, secret: deal.secret, view, choices, step, score };
  }

  playAgain() {
    this.history.addGame();
    this.episode = this.deal();
    this.showDecision("");
    const [firstAction] = allowedActions(this.table, this.episode.state);
    this.buttons[firstAction].focus({ preventScroll: true });
  }

  /** @param {string} resultText What came of the last move. */
  showDecision(resultText) {
    const { decision, table, board } = this;
    this.enableButtons(decision.choices);
    this.fill("status", `${resultText} ${board.show(decision)}`.trim());
    this.fill("why", actionValueBars(table, decision), ...board.explain(decision));
    // A game that can go on for long, or for ever, can be abandoned.
    const canAbandon = (table.mustEnd || table.timeLimit !== null) && decision.step > 0;
    setEnabled(this.again, canAbandon);
    this.again.textContent = canAbandon ? "Start over" : "Play again";
    this.section.dataset.result = "";
  }

  /** @param {(string | null)[]} choices */
  enableButtons(choices) {
    this.buttons.forEach((button, action) => {
      setEnabled(button, typeof choices[action] === "string");
    });
  }

  /** @param {number} action */
  choose(action) {
    if (this.episode.ended || typeof this.decision.choices[action] !== "string") return;
    this.history.addAction(action);
    this.play(action);
    if (this.episode.ended) this.again.focus({ preventScroll: true });
  }

  /** @param {number} action */
  play(action) {
    const { decision, episode } = this;
    const { reward, outcome } = episode.play(action);
    const { state, score, ended } = episode;
    const result = { action, state, outcome, reward, score, ended };
    const resultText = this.board.resolve(decision, result);
    if (ended) this.finish(resultText);
    else this.showDecision(resultText);
  }

  /** @param {string} resultText */
  finish(resultText) {
    const { table } = this;
    const { score, step } = this.episode;
    const scored = `You score ${plainNumber(score)}.`;
    const verdict = !table.countsWins ? scored : score ? "You win!" : "You lose.";
    const clock = step === table.timeLimit ? " That was the last step." : "";
    this.enableButtons([]);
    this.fill("status", `${resultText}${clock} `, html("strong", {}, verdict));
    this.fill("tally", ...tallyOf(this.history));
    const reminder = html("p", { class: "note wide" }, "This is how things stood as you chose.");
    byClass(this.section, "why").prepend(reminder);
    this.section.dataset.result = table.countsWins && score ? "won" : "over";
    setEnabled(this.again, true);
    this.again.textContent = "Play again";
  }
}

/**
 * Returns a button for each action. Labels are set once, so that no button moves during play.
 * @param {GameTable} table
 * @param {(string | undefined)[]} keys
 */
function plainButtons(table, keys = []) {
  return actionNames(table).map((label, action) => {
    const button = html("button", { "data-key": keys[action] ?? "" }, label ?? "");
    button.hidden = label === null;
    return button;
  });
}

/** @param {GameTable} table */
function rulesOf({ rules, timeLimit, gamma }) {
  const limit = timeLimit ? [`A game lasts at most ${counted(timeLimit, "step")}.`] : [];
  const discount =
    gamma < 1 ? [`Each step's reward counts ${gamma} times as much as the last.`] : [];
  return [...rules, ...limit, ...discount];
}
