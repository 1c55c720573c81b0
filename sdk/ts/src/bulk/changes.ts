import type { Clock } from "../platform/platform.js";

/** How long a transfer waits for a peer that is connected. */
export const STALL_MS = 60_000;

/** What tells a stall from an outage. */
export interface Watch {
  readonly clock: Clock;
  connected(): boolean;
}

/** Lets the asynchronous side of a transfer wait for its bookkeeping. */
export class Changes {
  private waiters: (() => void)[] = [];

  constructor(private readonly watch: Watch) {}

  announce(): void {
    for (const wake of this.waiters.splice(0)) wake();
  }

  /** Resolves to false if the peer was connected and `STALL_MS` passed first. It may also wake for nothing. */
  next(): Promise<boolean> {
    return new Promise((resolve) => {
      const wake = () => {
        cancel();
        resolve(true);
      };
      const cancel = this.watch.clock.after(STALL_MS, () => {
        this.waiters = this.waiters.filter((other) => other !== wake);
        resolve(!this.watch.connected());
      });
      this.waiters.push(wake);
    });
  }
}
