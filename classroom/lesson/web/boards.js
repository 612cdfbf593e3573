// The registry of boards. Each board's script adds itself under its chapter's `board` name.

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

/** @type {(name: string, table: GameTable) => Board<unknown, unknown, unknown>} */
export const makeBoard = (name, table) => {
  const maker = makers.get(name);
  if (!maker) throw new Error(`no script adds the board ${name}`);
  return maker(table);
};
