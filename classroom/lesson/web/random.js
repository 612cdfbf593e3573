// Seeded random numbers.

/**
 * A stream of random numbers, by Blackman and Vigna's xoshiro128** method. The browser's own
 * cannot be seeded.
 * @param {number} seed A whole number.
 * @returns {RandomStream}
 */
export function randomStream(seed) {
  let [a, b, c, d] = [1, 2, 3, 4].map((word) => scramble(scramble(seed) + word));
  return () => {
    const drawn = Math.imul(rotate(Math.imul(b, 5), 7), 9);
    const shifted = b << 9;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = rotate(d, 11);
    return (drawn >>> 0) / 2 ** 32;
  };
}

/**
 * Returns a new stream, so that what one part of the page draws has no effect on another.
 * @param {RandomStream} random
 */
export function spawnStream(random) {
  return randomStream(random() * 2 ** 32);
}

/**
 * Hashes text to a seed, so that a class may agree on a word as well as on a number.
 * @param {string} text
 */
export function seedOf(text) {
  return [...text].reduce((seed, letter) => scramble(seed + (letter.codePointAt(0) ?? 0)), 1);
}

/**
 * Draws an index by its chance. One whose chance is 0 is never drawn, whatever the rounding.
 * @param {number} count
 * @param {(index: number) => number} chanceOf
 * @param {RandomStream} random
 */
export function drawIndex(count, chanceOf, random) {
  let remaining = random();
  let drawn = 0;
  for (let index = 0; index < count && remaining >= 0; index++) {
    const chance = chanceOf(index);
    if (chance > 0) drawn = index;
    remaining -= chance;
  }
  return drawn;
}

/** @type {(word: number, bits: number) => number} */
const rotate = (word, bits) => (word << bits) | (word >>> (32 - bits));

/** @param {number} word It is hashed by MurmurHash3's 32-bit finalizer. */
function scramble(word) {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
