const WINDOW = 8;
const SLEW = 0.05;
const STEP_US = 1_000_000;

interface Sample {
  readonly roundTrip: number;
  readonly offset: number;
}

/** Estimates the server's clock from heartbeats. Every time is in microseconds. */
export class ServerClock {
  private samples: Sample[] = [];
  /** The offset in force at local time `at`, on its way to `target`. */
  private offset = 0;
  private at = 0;
  private target = 0;

  /** The newest sample's. */
  get roundTrip(): number | undefined {
    return this.samples[this.samples.length - 1]?.roundTrip;
  }

  /** Takes a reading of the server's clock, made `held` after it got what we sent at `echo`. */
  sample(now: number, serverTime: number, echo: number, held: number): void {
    const roundTrip = now - echo - held;
    if (roundTrip < 0) return;
    const offset = serverTime + roundTrip / 2 - now;
    this.offset = this.offsetAt(now);
    this.at = now;
    if (this.samples.length === 0 || Math.abs(offset - this.offset) > STEP_US + roundTrip / 2) {
      this.samples = [];
      this.offset = offset;
    }
    this.samples = [...this.samples.slice(1 - WINDOW), { roundTrip, offset }];
    // The quickest trip spent the least time in queues, which are what make a path uneven.
    this.target = this.samples.reduce((best, next) => (next.roundTrip <= best.roundTrip ? next : best)).offset;
  }

  /** The server's time, once there is a sample. */
  read(now: number): number | undefined {
    return this.samples.length > 0 ? now + this.offsetAt(now) : undefined;
  }

  private offsetAt(now: number): number {
    const reach = SLEW * (now - this.at);
    return this.offset + Math.max(-reach, Math.min(reach, this.target - this.offset));
  }
}
