// The data that Python exports, and the interfaces of boards and dealers.
// Only the type checker reads this file.

/** A long list, stored as its distinct entries and each entry's index among those. */
interface Pooled<Entry> {
  distinct: Entry[];
  index: number[];
}

interface Chapter {
  title: string;
  question: string;
  learnerHint: string;
  board: string;
  /** What the student chooses when there are several tables, such as "Host". */
  variantLabel: string;
  /** A table to test a trained learner on. If there is one, changing table keeps the learner. */
  challenge: { table: number; label: string } | null;
  tables: GameTable[];
}

/**
 * One variant of a game. At a node, chance picks one of that node's states. At a state the player
 * acts, and that move splits into branches, each of which leads to a node or ends the game.
 */
interface GameTable {
  name: string;
  rules: string[];
  /** The name of the `Dealer` that plays it. */
  dealer: string;
  /** What the board and the dealer need to know of the game as a whole. */
  setup: unknown;
  map: GameMap | null;
  /** Whether every score is 0 or 1, so that a value is a chance of winning. */
  countsWins: boolean;
  gamma: number;
  /** The steps after which the game is over, whether by its own rules or by a time limit. */
  horizon: number | null;
  timeLimit: number | null;
  /** A simulated game stops after this many steps. With `mustEnd`, it then has no score. */
  mostSteps: number;
  mustEnd: boolean;
  optimum: number;
  start: [chance: number, node: number][];
  /** Node n owns the states from firstState[n] up to firstState[n + 1]. */
  firstState: number[];
  /** By state: its chance, given its node. */
  arrival: Pooled<number>;
  /** By state * actions + action. */
  moves: Pooled<TableMove>;
  /** What the board is told after a move. A branch names one of these. */
  outcomes: unknown[];
  /**
   * By steps left - 1, then by node: its value under best play, with null for minus infinity.
   * The last row is used for any more steps.
   */
  nodeValues: (number | null)[][];
  /** By state: each action's label, or null where it is not offered. */
  choices: Pooled<(string | null)[]>;
  /** By state: what the board draws. */
  views: Pooled<unknown>;
  /** By state: its row in the table of what the learner has learned. */
  estimateRows: Pooled<EstimateRow | null>;
  /** Which games the rows of the estimates and of the tally leave out, if any. */
  rowsNote: string;
  /** By state: a number for what the player sees. States that look alike share one. */
  observations: number[];
  trainingGames: number;
  learnerDiscount: number;
  strategies: Strategy[];
  slider: Slider | null;
}

/** A row from the top and a column from the left, or a step between cells. */
type Cell = [row: number, column: number];

/** Where several states share a cell, each is drawn on a map of its own, which is its layer. */
type Place = [row: number, column: number, layer: number];

interface GameMap {
  rows: number;
  columns: number;
  marks: [row: number, column: number, word: string][];
  /** The cells that have a wall on their right. */
  walls: Cell[];
  /** By action: the step that it aims to take, if it is one. */
  arrows: (Cell | null)[];
  piece: string;
  layerNames: string[];
  /** By layer: the things on it, each with its cell, or with null if the player carries it. */
  layerMarks: Record<string, Cell | null>[];
  /** By state. */
  places: Place[];
  /** By state: its value under best play, with the learner's discount and no time limit. */
  values: number[];
}

type Branch = [chance: number, node: number, reward: number, outcome: number];

interface TableMove {
  branches: Branch[];
  tallyRow?: TallyRow;
}

type TallyRow = [move: string, situation: string];

/** By state and action. A state's row is null until it has estimates. */
type ActionValues = (number[] | null)[];

/** A state's value and its best actions. None is listed if all of them tie. */
interface GreedyChoice {
  value: number;
  best: number[];
}

interface EstimateRow {
  situation: string;
  actions: (string | null)[];
  order: number;
}

interface Strategy {
  name: string;
  label: string;
  value: number;
  /** Of one game's score. It is null if the table counts wins, or if a game may never end. */
  spread: Spread | null;
  /** By steps left - 1, then by state: each action's chance. The last serves for any more steps. */
  policies: Pooled<number[]>[];
}

interface Spread {
  deviation: number;
  kurtosis: number;
}

interface Slider {
  title: string;
  label: string;
  note: string;
  numbers: number[];
  start: number;
  strategies: Strategy[];
}

/** The chance of each action in a state, after this many steps. */
type Policy = (state: number, step: number) => number[];

/** Returns a uniform random number in [0, 1). */
type RandomStream = () => number;

/** What a move leads to. The state is `END` if the game's own rules end it. */
interface Step {
  state: number;
  reward: number;
  outcome: unknown;
}

/**
 * One game, whose secret was drawn before the first move. Every move draws equally many random
 * numbers, so that two players with one stream have the same luck, whatever they choose.
 */
interface Deal<Secret> {
  secret: Secret;
  start: number;
  play(state: number, action: number): Step;
}

/** Starts a game: it draws the hidden state, such as the prize's door, and the first state. */
type Dealer<Secret> = (table: GameTable, random: RandomStream) => Deal<Secret>;

/** A decision that the student faces. */
interface Decision<View, Secret = unknown> {
  state: number;
  secret: Secret;
  view: View;
  choices: (string | null)[];
  step: number;
  /** The score so far. */
  score: number;
}

/** The result of a decision. */
interface MoveResult<Outcome> {
  action: number;
  /** The next state, or the same one if there is none. */
  state: number;
  outcome: Outcome;
  reward: number;
  score: number;
  ended: boolean;
}

/** Draws one game. It knows no probabilities except those that it is handed. */
interface Board<View, Outcome, Secret> {
  /** The picture. Its height must not change during play, as the buttons stand under it. */
  element?: HTMLElement;
  /** A button for each action, if they are a picture themselves, and what holds them. */
  controls?: { element: HTMLElement; buttons: HTMLButtonElement[] };
  /** By action: the arrow key that takes it, if any. */
  keys?: (string | undefined)[];
  /** A log of the game so far, which is shown beside the tally. */
  notes?: HTMLElement;
  /** Draws a decision, and returns it in words. Step 0 starts a new game. */
  show(decision: Decision<View, Secret>): string;
  /** Draws the result of a decision, and returns it in words. */
  resolve(decision: Decision<View, Secret>, result: MoveResult<Outcome>): string;
  /** Returns the board's part of the answer to "Ask why". */
  explain(decision: Decision<View, Secret>): Node[];
}

type BoardMaker<View, Outcome, Secret = unknown> = (
  table: GameTable,
) => Board<View, Outcome, Secret>;

type Point = [x: number, y: number];

interface Plot {
  /** What a screen reader says in place of the picture. */
  summary: string;
  xLabel: string;
  xRange: [number, number];
  xIsLogarithmic?: boolean;
  yLabel: string;
  yRange: [number, number];
  yIsChance: boolean;
  /** `className` is a class in page.css. A line with a label is listed in the legend. */
  lines: { points: Point[]; className: string; label?: string }[];
  dot?: Point;
  /** A point to highlight, with its label. */
  flag?: { point: Point; label: string };
}
