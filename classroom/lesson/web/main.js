// Lays out the chapters, and shows one at a time.

import { html, part } from "./dom.js";
import { recall, remember } from "./memory.js";
import { setUpPlay } from "./play.js";
import { setUpRace } from "./race.js";
import { randomStream, seedOf, spawnStream } from "./random.js";
import { setUpSimulation } from "./simulate.js";
import { setUpSweeps } from "./sweeps.js";
import { steadyControls } from "./thumb.js";
import { setUpTraining } from "./train.js";

/** @type {Chapter[]} */
const chapters = JSON.parse(part(document, "chapters", HTMLScriptElement).text);
const seed = new URLSearchParams(location.search).get("seed");
const pageRandom = randomStream(seed ? seedOf(seed) : Math.random() * 2 ** 32);
const navigation = part(document, "tabs", HTMLElement);

/**
 * @param {Chapter} chapter
 * @param {Random} random
 */
function articleOf(chapter, random) {
  const copy = document.importNode(part(document, "layout", HTMLTemplateElement).content, true);
  const article = part(copy, "chapter", HTMLElement);
  part(article, "title", HTMLElement).textContent = chapter.title;
  part(article, "question", HTMLElement).textContent = chapter.question;
  setUpPlay(part(article, "play", HTMLElement), chapter, spawnStream(random));
  setUpSimulation(part(article, "simulate", HTMLElement), chapter, spawnStream(random));
  setUpTraining(part(article, "train", HTMLElement), chapter, spawnStream(random));
  const [table] = chapter.tables;
  if (table.map) {
    setUpSweeps(part(article, "sweeps", HTMLElement), table, table.map);
    setUpRace(part(article, "race", HTMLElement), table, table.map, spawnStream(random));
  } else for (const name of ["sweeps", "race"]) part(article, name, HTMLElement).remove();
  return article;
}

const streams = chapters.map(() => spawnStream(pageRandom));
/** @type {HTMLElement[]} Each is laid out when it is first shown, so that the page opens fast. */
const articles = [];
const tabs = chapters.map(({ title }) => html("button", {}, title));

/** @param {number} shown */
function showChapter(shown) {
  remember("chapter", shown);
  tabs.forEach((tab, place) => {
    tab.setAttribute("aria-current", `${place === shown}`);
  });
  if (!articles[shown]) articles[shown] = articleOf(chapters[shown], streams[shown]);
  part(document, "lesson", HTMLElement).replaceChildren(articles[shown]);
}

tabs.forEach((tab, place) => {
  tab.addEventListener("click", () => showChapter(place));
});
navigation.append(...tabs);
navigation.hidden = tabs.length === 1;
steadyControls();
showChapter(recall("chapter", 0));
