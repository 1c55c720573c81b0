/** The pace of a clock that finds itself ahead. */
const SLOWEST = 0.8;
/** How fast a proof wears off: well above the drift of any crystal. */
const DRIFT = 0.001;

/**
 * The world's time on a client. It follows the session's estimate, which a stall can skew either way,
 * but never stands or runs backwards, and is never behind an update that has arrived.
 */
export class WorldClock {
  private local: number | undefined;
  private last = -Infinity;
  /** The least that the world's time less the local can be, as updates have proved. */
  private least = -Infinity;

  /** Takes a local time, the session's estimate, and a time that the world's clock is known to have passed. */
  read(local: number, estimate: number, atLeast: number): number {
    const passed = Math.max(local - (this.local ?? local), 0);
    this.local = local;
    this.least = Math.max(this.least - passed * DRIFT, atLeast - local);
    return (this.last = Math.max(estimate, local + this.least, this.last + passed * SLOWEST));
  }
}
