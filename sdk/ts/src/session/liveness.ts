/** How long the server has to show a sign of life once it is in doubt. */
const PROBE_MS = 3000;
/** A timer later than this was throttled, or the page was frozen. */
const LATE_MS = 250;

/** Decides when a connection asks for a heartbeat and when it is given up. Times are in milliseconds. */
export class Liveness {
  private intervalMs = Infinity;
  private timeoutMs: number | undefined;
  private spokeAt = 0;
  private heardAt = 0;
  private excused = false;

  /** Until `start`, only the deadline counts, so a trickle of bytes cannot prolong a handshake. */
  constructor(private deadline: number) {}

  start(now: number, intervalMs: number, timeoutMs: number): void {
    this.intervalMs = intervalMs;
    this.timeoutMs = timeoutMs;
    this.spokeAt = now;
    this.heard(now);
  }

  /** When `check` is next needed. */
  get due(): number {
    return Math.min(this.deadline, this.spokeAt + this.intervalMs);
  }

  /** Some bytes arrived. */
  heard(now: number): void {
    if (this.timeoutMs === undefined) return;
    this.heardAt = now;
    this.deadline = now + this.timeoutMs;
    this.excused = false;
  }

  /** Whether a heartbeat should have come by now. */
  overdue(now: number): boolean {
    return now - this.heardAt > 1.2 * this.intervalMs;
  }

  /** A heartbeat left. */
  spoke(now: number): void {
    this.spokeAt = now;
  }

  /** Demands a sign of life soon, and reports whether that is a new demand. */
  doubt(now: number): boolean {
    if (this.deadline > now && this.deadline <= now + PROBE_MS) return false;
    this.deadline = now + PROBE_MS;
    return true;
  }

  /** Says what to do when a timer that was set for `expected` fires. */
  check(now: number, expected: number): "wait" | "ask" | "dead" {
    // Bytes may be waiting behind a late timer, so the silence proves nothing yet. Only one
    // excuse is given, because in a hidden tab every timer is late.
    if (now - expected > LATE_MS && !this.excused && this.deadline < now + PROBE_MS) {
      this.excused = true;
      this.deadline = now + PROBE_MS;
    } else if (now >= this.deadline) {
      return "dead";
    } else if (now < this.spokeAt + this.intervalMs) {
      return "wait";
    }
    this.spokeAt = now;
    return "ask";
  }
}
