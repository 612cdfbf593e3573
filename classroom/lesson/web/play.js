// The section in which the student plays.

import { makeBoard } from "./boards.js";
import { html, part, variantMenu } from "./dom.js";
import { counted, plainNumber } from "./format.js";
import { actionCount, Episode, entryOf, moveOf } from "./player.js";
import { spawnStream } from "./random.js";
import { Tally } from "./tally.js";
import { actionValue } from "./values.js";
import { valuesOfChoices } from "./why.js";

/** @type {(section: HTMLElement, chapter: Chapter, random: Random) => void} */
export const setUpPlay = (section, chapter, random) => {
  const menu = variantMenu(section, chapter);
  const tallies = chapter.tables.map((table) => new Tally(table));
  const sit = () => new Sitting(section, chapter.board, tallies[menu.selectedIndex], random);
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
  });
  part(section, "again", HTMLButtonElement).addEventListener("click", () => sitting.playAgain());
  part(section, "stage", HTMLElement).addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !/^[1-9]$/.test(event.key)) return;
    event.preventDefault();
    sitting.buttons.filter(({ hidden }) => !hidden)[Number(event.key) - 1]?.click();
  });
};

/** The student's games of one table. */
class Sitting {
  /**
   * @param {HTMLElement} section
   * @param {string} boardName
   * @param {Tally} tally
   * @param {Random} random
   */
  constructor(section, boardName, tally, random) {
    this.section = section;
    this.tally = tally;
    this.table = tally.table;
    this.random = random;
    this.board = makeBoard(boardName, this.table, spawnStream(random));
    this.buttons =
      this.board.buttons ?? Array.from({ length: actionCount(this.table) }, () => html("button"));
    this.buttons.forEach((button, action) => {
      button.addEventListener("click", () => this.choose(action));
    });
    this.fill("rules", ...rulesOf(this.table).map((words) => html("p", {}, words)));
    this.fill("board", this.board.element);
    this.fill("actions", ...(this.board.buttons ? [] : this.buttons));
    this.fill("tally", tally.element());
    this.again = part(section, "again", HTMLButtonElement);
    this.episode = new Episode(this.table, random);
    this.ask("");
  }

  /** @type {(name: string, ...children: (Node | string)[]) => void} */
  fill(name, ...children) {
    part(this.section, name, HTMLElement).replaceChildren(...children);
  }

  /** @returns {Turn<unknown>} */
  get turn() {
    const { table } = this;
    const { state, step } = this.episode;
    return { view: entryOf(table.views, state), choices: entryOf(table.choices, state), step };
  }

  playAgain() {
    this.episode = new Episode(this.table, this.random);
    this.ask("");
    this.buttons[this.turn.choices.findIndex((words) => words !== null)].focus();
  }

  /** @param {string} news What came of the last move. */
  ask(news) {
    const { turn, table, board } = this;
    this.offer(turn.choices);
    this.fill("status", `${news} ${board.show(turn)}`.trim());
    this.fill("why", valuesOfChoices(table, this.episode.state, turn), ...board.explain(turn));
    // A game that may go on for ever needs a way out.
    this.again.hidden = !(table.mustEnd && turn.step > 0);
    this.again.textContent = "Start over";
    this.section.dataset.result = "";
  }

  /**
   * A button that is out of play can still be focused, so that a keyboard keeps its place.
   * @param {(string | null)[]} choices
   */
  offer(choices) {
    this.buttons.forEach((button, action) => {
      const words = choices[action] ?? null;
      button.setAttribute("aria-disabled", `${words === null}`);
      if (this.board.buttons) return;
      if (words !== null) button.textContent = words;
      button.hidden = !button.textContent;
    });
  }

  /** @param {number} action */
  choose(action) {
    const { turn, table, episode } = this;
    if (episode.ended || typeof turn.choices[action] !== "string") return;
    const { state } = episode;
    const [, , reward, outcome] = episode.play(action);
    const { score, ended } = episode;
    const result = { action, outcome: table.outcomes[outcome], reward, score, ended };
    const news = this.board.resolve(turn, result);
    if (!ended) return this.ask(news);

    const exact = actionValue(table, state, action, turn.step);
    this.tally.add(score, moveOf(table, state, action).tallyRow, exact);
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
    this.fill("tally", this.tally.element());
    const reminder = html("p", { class: "note wide" }, "This is how things stood as you chose.");
    part(this.section, "why", HTMLElement).prepend(reminder);
    this.section.dataset.result = table.countsWins && score ? "won" : "over";
    this.again.hidden = false;
    this.again.textContent = "Play again";
    this.again.focus({ preventScroll: true });
  }
}

/** @param {Table} table */
function rulesOf({ rules, timeLimit, gamma }) {
  const limit = timeLimit ? [`A game lasts at most ${counted(timeLimit, "step")}.`] : [];
  const discount =
    gamma < 1 ? [`Each step's reward counts ${gamma} times as much as the last.`] : [];
  return [...rules, ...limit, ...discount];
}
