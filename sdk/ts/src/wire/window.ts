/** How far below the highest number one is still accepted. */
const SIZE = 1024;

/** A sliding window of the numbers seen, which count from 1. */
export class Window {
  highest = 0;
  /** Each place holds the last number that fell on it, so sliding clears nothing. */
  private readonly ring = new Float64Array(SIZE);

  /** Whether the number is neither marked nor too old. */
  fresh(number: number): boolean {
    return number > 0 && this.highest - number < SIZE && !this.has(number);
  }

  /** Records a fresh number. Call it only once its packet is known to be authentic. */
  mark(number: number): void {
    this.ring[number % SIZE] = number;
    this.highest = Math.max(this.highest, number);
  }

  /** A mask whose bit i is set if `highest - 1 - i` is marked. */
  below(): number {
    let mask = 0;
    for (let i = 0; i < Math.min(32, this.highest - 1); i++) if (this.has(this.highest - 1 - i)) mask |= 1 << i;
    return mask >>> 0;
  }

  private has(number: number): boolean {
    return this.ring[number % SIZE] === number;
  }
}
