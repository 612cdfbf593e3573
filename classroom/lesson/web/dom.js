// Builds and finds the page's elements. Strings are always inserted as text, never as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * Returns the element with this class, and checks its kind.
 * @template {Element} [Kind=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} name
 * @param {new () => Kind} [kind]
 */
export function byClass(parent, name, kind) {
  const element = parent.querySelector(`.${name}`);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`page.html lacks .${name}`);
  return /** @type {Kind} */ (element);
}

/**
 * A table whose rows each start with a heading.
 * @param {string} caption
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
export function dataTable(caption, headings, rows) {
  const head = html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)));
  const body = rows.map(([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, first),
      ...rest.map((cell) => html("td", {}, cell)),
    ),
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
 * Enables or disables a button. With `aria-disabled`, unlike `disabled`, it keeps the focus.
 * @param {HTMLButtonElement} button
 * @param {boolean} isEnabled
 */
export function setEnabled(button, isEnabled) {
  button.setAttribute("aria-disabled", `${!isEnabled}`);
}

/**
 * Fills and returns a section's menu of the game's variants. It is hidden if there is only one.
 * @param {HTMLElement} section
 * @param {Chapter} chapter
 */
export function variantMenu(section, chapter) {
  const label = byClass(section, "variant", HTMLLabelElement);
  const menu = html("select", {}, ...chapter.tables.map(({ name }) => html("option", {}, name)));
  label.append(html("span", {}, chapter.variantLabel), menu);
  label.hidden = chapter.tables.length === 1;
  return menu;
}
