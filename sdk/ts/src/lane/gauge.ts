import type { Ack } from "./packet.js";

// Rates are in bytes per second.
const START_RATE = 512 * 1024;
const LOWEST_RATE = 16 * 1024;
const TOP_RATE = 8 * 1024 * 1024;
const BURST_BYTES = 16 * 1024;
/** Radio links lose packets at any rate, so only heavy loss means "slow down". */
const CONGESTED_LOSS = 0.15;
const CONGESTED_DELAY_MS = 60;
const SHORTEST_ROUND_MS = 100;
/** How long a lowest round trip is believed, since routes change. */
const BASE_LIFE_MS = 15_000;
/** How many later packets must be acknowledged before a missing one counts as lost. */
const REORDER_SLACK = 3;
const MAX_TRACKED = 1024;

/** Measures one path's round trip and loss from acknowledgements, and paces sending. Times are in milliseconds. */
export class Gauge {
  /** Smoothed. */
  rtt = 0;
  /** How far the last round's lowest round trip was above the base. */
  queue = 0;
  loss = 0;
  private rate = START_RATE;
  /** When each packet that asked left, until it is judged; oldest first. */
  private readonly unjudged = new Map<number, number>();
  /** The highest number that was forgotten unjudged, and the highest that was acknowledged. */
  private forgotten = 0;
  private acknowledged = 0;
  /** The lowest round trip of this period and of the one before. */
  private base: { now: number; before: number; until: number } | undefined;
  /** When what was sent is paid off. */
  private paidAt = -Infinity;
  private round: { start: number; bytes: number; rtt: number };

  constructor(now: number) {
    this.round = { start: now, bytes: 0, rtt: Infinity };
  }

  /** When a payload may next be sent. */
  get readyAt(): number {
    return this.paidAt - this.cost(BURST_BYTES);
  }

  sent(number: number, bytes: number, asks: boolean, now: number): void {
    if (asks) this.unjudged.set(number, now);
    if (this.unjudged.size > MAX_TRACKED) {
      const [oldest = 0] = this.unjudged.keys();
      this.unjudged.delete((this.forgotten = oldest));
    }
    this.paidAt = Math.max(this.paidAt, now) + this.cost(bytes);
    this.round.bytes += bytes;
  }

  /** Reports whether this acknowledges, for the first time, a packet that asked. */
  acknowledge({ highest, below, delayMs }: Ack, now: number): boolean {
    // More than is tracked may be in flight; the server hears us all the same.
    let progress = highest > this.acknowledged && highest <= this.forgotten;
    this.acknowledged = Math.max(this.acknowledged, highest);
    for (const [number, sentAt] of this.unjudged) {
      const behind = highest - number;
      if (behind < 0) break;
      // Beyond the mask, it may be the acknowledgements that were lost.
      if (behind <= 32) {
        const arrived = behind === 0 || ((below >>> (behind - 1)) & 1) !== 0;
        if (!arrived && behind < REORDER_SLACK) continue;
        if (behind === 0) this.sample(Math.max(0, now - sentAt - delayMs), now);
        this.loss = (this.loss * 31 + (arrived ? 0 : 1)) / 32;
        progress ||= arrived;
      }
      this.unjudged.delete(number);
    }
    return progress;
  }

  private cost(bytes: number): number {
    return (bytes * 1000) / this.rate;
  }

  private sample(rtt: number, now: number): void {
    this.rtt = this.base ? this.rtt + (rtt - this.rtt) / 8 : rtt;
    if (!this.base || now >= this.base.until) this.base = { now: rtt, before: this.base?.now ?? rtt, until: now + BASE_LIFE_MS };
    this.base.now = Math.min(this.base.now, rtt);
    this.round.rtt = Math.min(this.round.rtt, rtt);
    const length = now - this.round.start;
    if (length < Math.max(this.rtt, SHORTEST_ROUND_MS)) return;
    // The round's lowest sample sees a standing queue and ignores jitter.
    this.queue = this.round.rtt - Math.min(this.base.now, this.base.before);
    if (this.queue > CONGESTED_DELAY_MS || this.loss > CONGESTED_LOSS) {
      this.rate = Math.max(0.8 * Math.min(this.rate, (this.round.bytes * 1000) / length), LOWEST_RATE);
    } else {
      this.rate = Math.min(this.rate * 1.125, TOP_RATE);
    }
    this.round = { start: now, bytes: 0, rtt: Infinity };
  }
}
