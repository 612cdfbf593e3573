// Keeps values over a reload, in session storage. Keys include the lesson's hash and the seed.

/** @param {string} name */
const keyOf = (name) => `knowwhen ${document.body.dataset.edition} ${location.search} ${name}`;

/**
 * @template Value
 * @param {string} name
 * @param {Value} initial What to return if nothing is stored.
 * @returns {Value}
 */
export function recall(name, initial) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "null") ?? initial;
  } catch {
    return initial;
  }
}

/** @type {(name: string, value: unknown) => void} */
export const remember = (name, value) => {
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // A browser may forbid storage, and then the lesson works without it.
  }
};
