// Each board's script adds itself here, under the name that its chapter gives.

/** @type {Map<string, BoardMaker<unknown, unknown>>} */
const makers = new Map();

/**
 * @template View, Outcome, Secret
 * @param {string} name
 * @param {BoardMaker<View, Outcome, Secret>} maker
 */
export function addBoard(name, maker) {
  makers.set(name, maker);
}

/** @type {(name: string, table: Table) => Board<unknown, unknown, unknown>} */
export const makeBoard = (name, table) => {
  const maker = makers.get(name);
  if (!maker) throw new Error(`no script adds the board ${name}`);
  return maker(table);
};
