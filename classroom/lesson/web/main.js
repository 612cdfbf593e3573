// The page's entry point. It reads the chapters, and shows one at a time.

import { byClass, html } from "./dom.js";
import { setUpPlay } from "./play.js";
import { setUpRace } from "./race.js";
import { randomStream, seedOf, spawnStream } from "./random.js";
import { setUpSimulation } from "./simulate.js";
import { steadyControls } from "./steady_controls.js";
import { recall, remember } from "./storage.js";
import { setUpSweeps } from "./sweeps.js";
import { setUpTraining } from "./train.js";

/** @type {Chapter[]} */
const chapters = JSON.parse(byClass(document, "chapters", HTMLScriptElement).text);
const seed = new URLSearchParams(location.search).get("seed");
const pageRandom = randomStream(seed ? seedOf(seed) : Math.random() * 2 ** 32);
const navigation = byClass(document, "tabs");

/**
 * @param {Chapter} chapter
 * @param {RandomStream} random
 */
function articleOf(chapter, random) {
  const copy = document.importNode(byClass(document, "layout", HTMLTemplateElement).content, true);
  const article = byClass(copy, "chapter");
  byClass(article, "title").textContent = chapter.title;
  byClass(article, "question").textContent = chapter.question;
  setUpPlay(byClass(article, "play"), chapter, spawnStream(random));
  setUpSimulation(byClass(article, "simulate"), chapter, spawnStream(random));
  setUpTraining(byClass(article, "train"), chapter, spawnStream(random));
  const [table] = chapter.tables;
  if (table.map) {
    setUpSweeps(byClass(article, "sweeps"), table, table.map);
    setUpRace(byClass(article, "race"), table, table.map, spawnStream(random));
  } else for (const name of ["sweeps", "race"]) byClass(article, name).remove();
  return article;
}

const streams = chapters.map(() => spawnStream(pageRandom));
/** @type {HTMLElement[]} Each is laid out when it is first shown, so that the page opens fast. */
const articles = [];
const tabs = chapters.map(({ title }) => html("button", {}, title));

/** @param {number} shown */
function showChapter(shown) {
  remember("chapter", shown);
  tabs.forEach((tab, index) => {
    tab.setAttribute("aria-current", `${index === shown}`);
  });
  if (!articles[shown]) articles[shown] = articleOf(chapters[shown], streams[shown]);
  byClass(document, "lesson").replaceChildren(articles[shown]);
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => showChapter(index));
});
navigation.append(...tabs);
navigation.hidden = tabs.length === 1;
steadyControls();
showChapter(recall("chapter", 0));
