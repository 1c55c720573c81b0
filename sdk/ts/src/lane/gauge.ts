import type { Ack } from "./packet.js";

// Rates are in bytes per second.
const START_RATE = 512 * 1024;
const LOWEST_RATE = 16 * 1024;
const TOP_RATE = 8 * 1024 * 1024;
const BURST_BYTES = 16 * 1024;
/** Radio links lose packets at any rate, so only heavy loss means "slow down". */
const CONGESTED_LOSS = 0.15;
const CONGESTED_DELAY_MS = 60;
const LONG_QUEUE_MS = 500;
const SHORTEST_ROUND_MS = 100;
/** How long a lowest round trip is believed, since routes change. */
const BASE_LIFE_MS = 15_000;
// A missing packet counts as lost once this many later ones are acknowledged, and it is this much
// older than a round trip: jitter reorders a burst.
const REORDER_SLACK = 3;
const REORDER_MS = 30;
/** Half a second at the top rate. */
const MAX_TRACKED = 4096;

/** A packet that asked, until it is judged. */
interface Flight {
  readonly sentAt: number;
  readonly bytes: number;
  /** An acknowledgement has left it out. */
  missed: boolean;
}

/** Measures one path's round trip and loss from acknowledgements, and paces sending. Times are in milliseconds. */
export class Gauge {
  /** Smoothed. */
  rtt = 0;
  /** How far the last round's lowest round trip was above the base. */
  queue = 0;
  loss = 0;
  private rate = START_RATE;
  /** By number, oldest first. */
  private readonly flights = new Map<number, Flight>();
  /** The lowest round trip of this period and of the one before. */
  private base: { now: number; before: number; until: number } | undefined;
  /** When what was sent is paid off. */
  private paidAt = -Infinity;
  /** Its bytes are those that arrived, and its round trip is the lowest. */
  private round: { start: number; bytes: number; rtt: number };

  constructor(now: number) {
    this.round = { start: now, bytes: 0, rtt: Infinity };
  }

  /** When a payload may next be sent. */
  get readyAt(): number {
    return this.paidAt - this.cost(BURST_BYTES);
  }

  sent(number: number, bytes: number, asks: boolean, now: number): void {
    if (asks) this.flights.set(number, { sentAt: now, bytes, missed: false });
    if (this.flights.size > MAX_TRACKED) {
      const [oldest = 0] = this.flights.keys();
      this.flights.delete(oldest);
    }
    this.paidAt = Math.max(this.paidAt, now) + this.cost(bytes);
  }

  /** Reports whether this acknowledges, for the first time, a packet that asked. */
  acknowledge({ highest, below, delayMs }: Ack, now: number): boolean {
    let progress = false;
    for (const [number, flight] of this.flights) {
      const behind = highest - number;
      if (behind < 0) break;
      const age = now - flight.sentAt - delayMs;
      if (behind === 0 || (behind <= 32 && (below >>> (behind - 1)) & 1)) {
        this.round.bytes += flight.bytes;
        if (behind === 0) this.sample(Math.max(0, age), now);
        this.loss *= 31 / 32;
        progress = true;
      } else if (behind > 32 && !flight.missed) {
        // It may be the acknowledgements that were lost.
        this.round.bytes += flight.bytes;
      } else if (behind > 32 || (behind >= REORDER_SLACK && age > this.rtt + REORDER_MS)) {
        this.loss = (this.loss * 31 + 1) / 32;
      } else {
        flight.missed = true;
        continue;
      }
      this.flights.delete(number);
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
    const base = Math.min(this.base.now, this.base.before);
    // Not the smoothed round trip, or a growing queue would slow the answer to it.
    if (length < Math.max(base, SHORTEST_ROUND_MS)) return;
    // The round's lowest sample sees a standing queue and ignores jitter.
    this.queue = this.round.rtt - base;
    if (this.queue > CONGESTED_DELAY_MS || this.loss > CONGESTED_LOSS) {
      // What arrived is what the path carries. A long queue must be gone before it is taken for the base.
      const share = this.queue > LONG_QUEUE_MS ? 0.4 : 0.8;
      this.rate = Math.max(Math.min(this.rate, (share * this.round.bytes * 1000) / length), LOWEST_RATE);
    } else {
      this.rate = Math.min(this.rate * 1.125, TOP_RATE);
    }
    this.round = { start: now, bytes: 0, rtt: Infinity };
  }
}
