// The decoding half of "The coder" in docs/replays.md.

const [CELLS, CONTEXTS, MAX_COUNT, MAX_WEIGHT] = [1 << 16, 4, 60, 1 << 18];
/** Fields that are equal modulo this share their weights. */
export const SETS = 16;

const LOGISTIC = Int32Array.from({ length: 33 }, (_, j) => Math.round(4096 / (1 + Math.exp(8 - j / 2))));

function squash(odds: number): number {
  const x = Math.min(Math.max(odds, -2047), 2047) + 2048;
  return ((LOGISTIC[x >> 7] ?? 0) * (128 - (x & 127)) + (LOGISTIC[(x >> 7) + 1] ?? 0) * (x & 127) + 64) >> 7;
}

function stretches(): Int16Array {
  let x = -2047;
  return Int16Array.from({ length: 4096 }, (_, p) => {
    while (squash(x) < p) x++;
    return x;
  });
}

export function mix(a: number, b: number): number {
  const h = Math.imul(Math.imul(a, 0x2f0b4c47) + b + 1, 0x9e3779b1);
  return h ^ (h >>> 15);
}

/** It keeps what it has learnt from one run to the next. */
export class Coder {
  private readonly stretch = stretches();
  private readonly chance = new Uint16Array(CELLS).fill(32768);
  private readonly count = new Uint8Array(CELLS);
  private readonly weight = new Int32Array(SETS * CONTEXTS * 4);
  private readonly keys = new Int32Array(CONTEXTS);
  private readonly cells = new Int32Array(CONTEXTS);
  private readonly votes = new Int32Array(CONTEXTS);
  private run: Uint8Array = new Uint8Array(0);
  private at = 0;
  private low = 0;
  private high = 0;
  private code = 0;

  start(run: Uint8Array): void {
    [this.run, this.at, this.low, this.high] = [run, 0, 0, 0xffffffff];
    for (let i = 0; i < 4; i++) this.pull();
  }

  finish(): void {
    if (this.at !== this.run.length) throw new RangeError("the inputs do not decode");
  }

  /** Reads up to 32 bits. */
  bits(n: number, field: number, x: number, y: number, z: number): number {
    this.choose(field, x, y, z);
    let got = 0;
    for (let i = n - 1; i >= 0; i--) got = got * 2 + this.predicted(field, i, got & 0xff);
    return got;
  }

  /** Reads up to 64 bits. */
  wide(n: number, field: number, x: number, y: number, z: number): bigint {
    this.choose(field, x, y, z);
    let got = 0n;
    for (let i = n - 1; i >= 0; i--) got = (got << 1n) | BigInt(this.predicted(field, i, Number(got & 0xffn)));
    return got;
  }

  flag(field: number, x: number, y: number, z: number): boolean {
    return this.bits(1, field, x, y, z) === 1;
  }

  private choose(field: number, x: number, y: number, z: number): void {
    const { keys } = this;
    keys[0] = mix(field, 0);
    keys[1] = mix(mix(field, 1), x);
    keys[2] = mix(mix(field, 2), y);
    keys[3] = mix(mix(field, 3), z);
  }

  private predicted(field: number, i: number, got: number): number {
    const { stretch, chance, count, weight, keys, cells, votes } = this;
    let sum = 0;
    for (let k = 0; k < CONTEXTS; k++) {
      const cell = (cells[k] = mix(keys[k] ?? 0, (i << 8) | got) >>> 16);
      const vote = (votes[k] = stretch[(chance[cell] ?? 0) >> 4] ?? 0);
      sum += (((weight[this.weightOf(field, k, cell)] ?? 0) + 20000) * vote) >> 16;
    }
    const p = squash(sum);
    const bit = this.bit(p);
    for (let k = 0; k < CONTEXTS; k++) {
      const cell = cells[k] ?? 0;
      const w = this.weightOf(field, k, cell);
      const was = chance[cell] ?? 0;
      const seen = count[cell] ?? 0;
      const learnt = (weight[w] ?? 0) + (((votes[k] ?? 0) * (4096 * bit - p) + 1024) >> 11);
      weight[w] = Math.min(Math.max(learnt, -MAX_WEIGHT), MAX_WEIGHT);
      chance[cell] = was + Math.trunc((65535 * bit - was) / (seen + 2));
      count[cell] = Math.min(seen + 1, MAX_COUNT);
    }
    return bit;
  }

  private weightOf(field: number, k: number, cell: number): number {
    return ((field % SETS) * CONTEXTS + k) * 4 + Math.min(this.count[cell] ?? 0, 3);
  }

  private bit(p: number): number {
    const middle = this.low + ((this.high - this.low) >>> 12) * p;
    const bit = this.code <= middle ? 1 : 0;
    if (bit) this.high = middle;
    else this.low = middle + 1;
    while ((this.low ^ this.high) >>> 24 === 0) {
      this.pull();
      this.low = (this.low << 8) >>> 0;
      this.high = ((this.high << 8) | 0xff) >>> 0;
    }
    return bit;
  }

  private pull(): void {
    const byte = this.run[this.at++];
    if (byte === undefined) throw new RangeError("the inputs do not decode");
    this.code = ((this.code << 8) | byte) >>> 0;
  }
}
