/** A number in [0, 1) that depends only on two integers, so that every tab draws the same town. */
export function noise(a: number, b: number): number {
  let mixed = Math.imul(a, 0x9e3779b1) ^ Math.imul(b + 1, 0x85ebca77);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0x297a2d39);
  return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
}

/** Picks by a number in [0, 1). */
export function pick<T>(choices: readonly [T, ...T[]], chance: number): T {
  return choices[Math.floor(chance * choices.length)] ?? choices[0];
}

/** `noise` for a cell. Another `salt` gives unrelated numbers. */
export function noiseAt(x: number, y: number, salt: number): number {
  return noise(x * 8191 + y, salt);
}

/** Noise that changes gently, over about `size` cells. */
export function drift(x: number, y: number, size: number, salt: number): number {
  const [left, top] = [Math.floor(x / size), Math.floor(y / size)];
  const [across, down] = [x / size - left, y / size - top];
  const row = (at: number) => noiseAt(left, at, salt) * (1 - across) + noiseAt(left + 1, at, salt) * across;
  return row(top) * (1 - down) + row(top + 1) * down;
}
