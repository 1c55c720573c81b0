import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../src/core.js";

/** Lets every promise that is ready run. */
export function settle(): Promise<void> {
  return setImmediate();
}

export class FakeClock implements Clock {
  private time = 1000;
  private readonly timers = new Set<{ at: number; run: () => void }>();

  get pending(): number {
    return this.timers.size;
  }

  now(): number {
    return this.time;
  }

  after(ms: number, run: () => void): () => void {
    const timer = { at: this.time + ms, run };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** Moves on, and runs each timer when it is due. */
  async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    for (;;) {
      await settle();
      const [timer] = [...this.timers].sort((a, b) => a.at - b.at);
      if (!timer || timer.at > end) break;
      this.timers.delete(timer);
      this.time = Math.max(this.time, timer.at);
      timer.run();
    }
    this.time = end;
  }

  /** Moves on without running timers, as in a hidden tab. */
  skip(ms: number): void {
    this.time += ms;
  }
}
