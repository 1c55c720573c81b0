// The twin of internal/bulk/pacer.go, which explains each constant. Times are in milliseconds.

import { MAX_CHUNK, MAX_OPEN, SHORT_CHUNK, WINDOW } from "./frames.js";

/** The queue that a transfer keeps at the narrowest point of its path. */
const TARGET = 8;
const MIN_JITTER = 5;
const MAX_JITTER = 40;
const STALL = 100;
const TOGETHER = 0.5;
const FIRST_WINDOW = 4096;
const MIN_WINDOW = 1024;
const FIRST_RTT = 100;
const HURRY = 1.25;
const CALM_ROUNDS = 6;
const PACING_GAIN = 1.2;
const CHUNK_TIME = 4;
const PERIOD = 10_000;
const PAUSE = 4 * TARGET;
const FORGET_AFTER = 2000;

const { min, max, floor } = Math;

/** What the pacer must be told again when a chunk has arrived. */
export interface Departure {
  readonly at: number;
  readonly size: number;
  readonly window: number;
}

/** The lowest value of this period and of the one before. */
class Lowest {
  private current = Infinity;
  private earlier = Infinity;

  get value(): number {
    return min(this.current, this.earlier);
  }

  add(sample: number): void {
    this.current = min(this.current, sample);
  }

  endPeriod(): void {
    this.earlier = this.current;
    this.current = Infinity;
  }
}

/** A round lasts until a chunk that left after its start has arrived. */
function newRound(start: number) {
  return { start, delays: [] as number[], rtt: Infinity, full: false, stalled: false };
}

function quantile(values: readonly number[], share: number): number {
  return [...values].sort((a, b) => a - b)[floor(values.length * share)] ?? 0;
}

/**
 * Decides when chunks leave. It takes the queue to be the one-way delay above the lowest seen, and
 * scales its window, once a round, to what would leave a queue of `TARGET`.
 */
export class Pacer {
  private window = FIRST_WINDOW;
  private inFlight = 0;
  private rtt = FIRST_RTT;
  private next = -Infinity;
  private active: number;
  private readonly baseDelay = new Lowest();
  private readonly baseRtt = new Lowest();
  private periodEnd: number;
  private round: ReturnType<typeof newRound>;
  private lastQueue = 0;
  private lastArrival = 0;
  /** Of the last rounds without a stall. */
  private falls = [0, 0, 0, 0, 0, 0, 0];
  /** Rounds in a row without a queue. */
  private calm = CALM_ROUNDS;

  constructor(now: number) {
    this.active = now;
    this.periodEnd = now + PERIOD;
    this.round = newRound(now);
  }

  /** Whether it has been idle for so long that the path may be another. */
  outdated(now: number): boolean {
    return this.inFlight === 0 && now - this.active > FORGET_AFTER;
  }

  /** When the next chunk may leave; `Infinity` while that waits for an ack. */
  get ready(): number {
    return this.inFlight >= this.window ? Infinity : this.next;
  }

  get chunkSize(): number {
    return max(floor(min(this.rate * CHUNK_TIME, this.window / 4, MAX_CHUNK)), 2 * SHORT_CHUNK);
  }

  send(size: number, now: number): Departure {
    this.inFlight += size;
    this.round.full ||= 2 * this.inFlight >= this.window;
    this.active = now;
    this.next = max(this.next, now - CHUNK_TIME) + size / this.rate;
    if (now >= this.periodEnd) {
      // The pause empties our own queue, or it would pass for the path's delay.
      this.periodEnd = now + PERIOD;
      this.next += PAUSE;
      this.baseDelay.endPeriod();
      this.baseRtt.endPeriod();
    }
    return { at: now, size, window: this.window };
  }

  /** Takes a chunk whose ack will not come. */
  forget(departure: Departure): void {
    this.inFlight -= departure.size;
  }

  /** Takes a chunk that arrived by `then`, on the receiver's clock. */
  arrive(departure: Departure, then: number, now: number): void {
    const { round } = this;
    const delay = then - departure.at;
    this.inFlight -= departure.size;
    this.active = now;
    this.baseDelay.add(delay);
    this.baseRtt.add(now - departure.at);
    round.rtt = min(round.rtt, now - departure.at);
    // Chunks that waited for a lost packet come together, and only the first of them counts.
    round.stalled ||= delay - this.baseDelay.value > STALL;
    if (!round.stalled || round.delays.length === 0 || then - this.lastArrival > TOGETHER) round.delays.push(delay);
    this.lastArrival = then;
    if (departure.at >= round.start) {
      this.endRound(departure.window);
      this.round = newRound(now);
    }
  }

  /** In bytes per millisecond. */
  private get rate(): number {
    return (PACING_GAIN * this.window) / max(this.rtt, 0.001);
  }

  /** Goes by how far the delay falls within a typical round, since a rise could be our own doing. */
  private jitter(): number {
    if (!this.round.stalled) {
      let fall = 0;
      let peak = -Infinity;
      for (const delay of this.round.delays) {
        peak = max(peak, delay);
        fall = max(fall, peak - delay);
      }
      this.falls = [fall, ...this.falls.slice(0, -1)];
    }
    return min(max(quantile(this.falls, 1 / 2) - MIN_JITTER, 0), MAX_JITTER);
  }

  /** Sets the window, given the one that the round's chunks left under. */
  private endRound(window: number): void {
    const { round } = this;
    const above = quantile(round.delays, 1 / 4) - this.baseDelay.value;
    const queue = max(above - this.jitter(), 0);
    const lasting = min(queue, this.lastQueue);
    this.rtt = min(round.rtt, 2 * this.rtt + TARGET);
    this.lastQueue = queue;
    this.calm = above > TARGET / 4 || round.stalled ? 0 : this.calm + 1;

    const idle = this.baseRtt.value;
    const fit = (delay: number) => (idle + TARGET) / (idle + delay);
    let next = this.window;
    if (queue > TARGET) {
      // One late round may be a retransmission, and costs a fifth at most.
      next = min(next, window * max(min(fit(lasting), max(fit(queue), 1 / HURRY)), 0.5));
    } else if (round.full) {
      next = this.calm >= CALM_ROUNDS ? next * HURRY : max(next, window * min(fit(queue), HURRY));
    }
    this.window = min(max(floor(next), MIN_WINDOW), MAX_OPEN * WINDOW);
  }
}
