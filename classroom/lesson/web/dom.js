// Builds the page's elements. Text only ever enters as text, never as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * The element of page.html that has this class.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} name
 * @param {new () => Kind} kind
 */
export function part(parent, name, kind) {
  const found = parent.querySelector(`.${name}`);
  if (!(found instanceof kind)) throw new Error(`page.html has no ${kind.name} called ${name}`);
  return found;
}

/**
 * A table whose rows each start with a heading.
 * @param {string} caption
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
export function dataTable(caption, headings, rows) {
  const head = html("tr", {}, ...headings.map((words) => html("th", { scope: "col" }, words)));
  const body = rows.map(([first, ...rest]) =>
    html("tr", {}, html("th", { scope: "row" }, first), ...rest.map((one) => html("td", {}, one))),
  );
  const parts = [html("caption", {}, caption), html("thead", {}, head), html("tbody", {}, ...body)];
  return html("table", {}, ...parts);
}

/**
 * A list of figures, each with a bar whose length is its `share`, from 0 to 1.
 * @param {{ label: string, figure: string, share: number, isBest?: boolean }[]} entries
 */
export function barList(entries) {
  const items = entries.map(({ label, figure, share, isBest }) => {
    const badge = isBest ? [" ", html("span", { class: "badge" }, "best")] : [];
    const fill = html("span", { style: `width: ${100 * share}%` });
    return html(
      "li",
      { class: isBest ? "best" : "" },
      html("span", {}, label, ...badge, " "),
      html("b", {}, figure),
      html("span", { class: "bar" }, fill),
    );
  });
  return html("ul", { class: "bars" }, ...items);
}

/**
 * A button that is out of use keeps its place and can be focused, so that a thumb or a keyboard
 * keeps its place too.
 * @param {HTMLButtonElement} button
 * @param {boolean} isUsable
 */
export function setUsable(button, isUsable) {
  button.setAttribute("aria-disabled", `${!isUsable}`);
}

/**
 * Fills a section's menu of the game's forms. A game with one form has no menu.
 * @param {HTMLElement} section
 * @param {Chapter} chapter
 */
export function variantMenu(section, chapter) {
  const label = part(section, "variant", HTMLLabelElement);
  const menu = html("select", {}, ...chapter.tables.map(({ name }) => html("option", {}, name)));
  label.append(html("span", {}, chapter.variantLabel), menu);
  label.hidden = chapter.tables.length === 1;
  return menu;
}
