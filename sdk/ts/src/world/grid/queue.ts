/** A binary heap of cell numbers: the lowest estimate first and, among equals, the lowest number. */
export class Queue {
  size = 0;
  /** Pairs of an estimate and a number, which together are too wide for one double. */
  private pairs = new Float64Array(512);

  push(estimate: number, cell: number): void {
    if (2 * this.size === this.pairs.length) {
      const larger = new Float64Array(4 * this.size);
      larger.set(this.pairs);
      this.pairs = larger;
    }
    let gap = this.size++;
    for (; gap > 0 && !this.precedes((gap - 1) >> 1, estimate, cell); gap = (gap - 1) >> 1) this.move((gap - 1) >> 1, gap);
    this.put(gap, estimate, cell);
  }

  pop(): number {
    const first = this.cell(0);
    const size = --this.size;
    const estimate = this.estimate(size);
    const cell = this.cell(size);
    let gap = 0;
    for (let child = 1; child < size; child = 2 * gap + 1) {
      if (child + 1 < size && this.precedes(child + 1, this.estimate(child), this.cell(child))) child++;
      if (!this.precedes(child, estimate, cell)) break;
      this.move(child, gap);
      gap = child;
    }
    this.put(gap, estimate, cell);
    return first | 0;
  }

  private precedes(i: number, estimate: number, cell: number): boolean {
    return this.estimate(i) < estimate || (this.estimate(i) === estimate && this.cell(i) < cell);
  }

  private estimate(i: number): number {
    return this.pairs[2 * i] ?? 0;
  }

  private cell(i: number): number {
    return this.pairs[2 * i + 1] ?? 0;
  }

  private move(from: number, to: number): void {
    this.put(to, this.estimate(from), this.cell(from));
  }

  private put(i: number, estimate: number, cell: number): void {
    this.pairs[2 * i] = estimate;
    this.pairs[2 * i + 1] = cell;
  }
}
