/**
 * A map's rows, or its columns, as bits, so that a straight run is scanned 32 cells at a time.
 * A border of blocked cells ends every scan.
 */
export class Lines {
  /** Words in a line. */
  private readonly stride: number;
  private readonly words: Int32Array;

  /** Every cell is blocked, unless `copy` says otherwise. */
  constructor(
    readonly count: number,
    readonly length: number,
    copy?: Lines,
  ) {
    this.stride = (length + 2 + 31) >> 5;
    this.words = copy ? copy.words.slice() : new Int32Array((count + 2) * this.stride);
  }

  /** The line and the place may be in the border. */
  isOpen(line: number, place: number): boolean {
    return ((this.word((line + 1) * this.stride + ((place + 1) >> 5)) >>> (place + 1)) & 1) === 1;
  }

  set(line: number, place: number, open: boolean): void {
    const i = (line + 1) * this.stride + ((place + 1) >> 5);
    const bit = 1 << (place + 1);
    this.words[i] = open ? this.word(i) | bit : this.word(i) & ~bit;
  }

  /**
   * The distance from an open cell to the next one that is just past an obstacle on a line beside,
   * or 0 if an obstacle on this line comes first. `step` is 1 or -1.
   */
  jump(line: number, place: number, step: number): number {
    const first = (line + 1) * this.stride;
    const from = place + 1 + step;
    let mask = step > 0 ? -1 << from : -1 >>> ~from;
    for (let i = first + (from >> 5); ; i += step, mask = -1) {
      const open = this.word(i);
      const stops = (~open | this.openings(i - this.stride, step) | this.openings(i + this.stride, step)) & mask;
      if (stops === 0) continue;
      const bit = 31 - Math.clz32(step > 0 ? stops & -stops : stops);
      return (open >>> bit) & 1 ? (((i - first) << 5) + bit - place - 1) * step : 0;
    }
  }

  /** The first place from this one on that is open, or blocked; at most the line's length. */
  next(line: number, place: number, open: boolean): number {
    const first = (line + 1) * this.stride;
    let mask = -1 << (place + 1);
    for (let i = (place + 1) >> 5; i < this.stride; i++, mask = -1) {
      const found = (open ? this.word(first + i) : ~this.word(first + i)) & mask;
      if (found !== 0) return (i << 5) + 30 - Math.clz32(found & -found);
    }
    return this.length;
  }

  /** The open cells of a word that follow a blocked one. Carries between lines are border, so 0. */
  private openings(i: number, step: number): number {
    const here = this.word(i);
    return here & ~(step > 0 ? (here << 1) | (i > 0 ? this.word(i - 1) >>> 31 : 0) : (here >>> 1) | (this.word(i + 1) << 31));
  }

  private word(i: number): number {
    return this.words[i] ?? 0;
  }
}
