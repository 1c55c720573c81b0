import { WorldInput, WorldReport, type WorldCells, type WorldWelcome } from "../gen/world_evenstep.js";
import type { Clock } from "../platform/platform.js";
import type { Seat } from "../seat.js";
import { WorldClock } from "./avatar/clock.js";
import { View } from "./avatar/view.js";
import type { GridMap } from "./grid/map.js";
import { UNIT, clamp, type Navigator } from "./motion/space.js";

const REPORT_GAP_MS = 1000;
const REPORT_ENTRIES = 32;
/** A stun may last for ever. */
const LONGEST_WAIT_MS = 60_000;

/** What a stay needs of the client. */
export interface Host {
  readonly clock: Clock;
  serverTimeMs(): number;
}

/** The time from one welcome to the next: it gives the view its clock, timer, seat and terrain. */
export class Stay {
  /** Undefined until there is terrain. */
  view: View | undefined;
  map: GridMap | undefined;

  private readonly clock = new WorldClock();
  /** The changes that came before the map. */
  private readonly early: WorldCells[] = [];
  private reportedAt = -Infinity;
  private cancel: (() => void) | undefined;

  constructor(
    readonly seat: Seat,
    readonly welcome: WorldWelcome,
    private readonly host: Host,
  ) {}

  /** Reads the world's clock, which has passed `atLeast`. */
  now(atLeast = 0, local = this.host.clock.now()): number {
    return this.clock.read(local, this.host.serverTimeMs() - Number(this.welcome.originMs), atLeast);
  }

  /** Turns a time on the client's clock into one on the world's. */
  at(time: number | undefined): number {
    const local = this.host.clock.now();
    return this.now(0, local) - (local - (time ?? local));
  }

  beginOnGrid(map: GridMap): void {
    const first = [this.welcome, ...this.early.splice(0)].reduce((cells, next) => cells.changed(next.blocked, next.opened), map);
    this.map = first;
    this.begin({ clear: (a, b) => (this.map ?? first).clear(a, b), route: (from, to) => (this.map ?? first).route(from, to) });
  }

  begin(nav: Navigator): void {
    this.view = new View(this.welcome, nav);
    this.flush();
  }

  changeCells(cells: WorldCells): void {
    if (this.view) {
      this.map = this.map?.changed(cells.blocked, cells.opened);
      this.view.walker.obstructed(this.now());
      this.flush();
    } else {
      this.early.push(cells);
    }
  }

  /** Sends what is due and sets the timer. */
  flush(): void {
    if (!this.view) return;
    const now = this.now();
    const { packed, next } = this.view.flush(now);
    if (packed) this.attempt(() => this.seat.send(WorldInput, { packed }));
    const wait = Math.min(next, this.report(this.view, now)) - now;
    this.end();
    if (wait < Infinity) this.cancel = this.host.clock.after(clamp(Math.ceil(wait), 1, LONGEST_WAIT_MS), () => this.flush());
  }

  /** Stops the timer. */
  end(): void {
    this.cancel?.();
    this.cancel = undefined;
  }

  /** Tells the server of stalls and pull-backs, and returns when it must look again. */
  private report({ stalls, pullBacks }: View, now: number): number {
    if (stalls.length + pullBacks.length === 0) return Infinity;
    if (now < this.reportedAt + REPORT_GAP_MS) return this.reportedAt + REPORT_GAP_MS;
    const take = (figures: number[], scale: number) =>
      figures.splice(0).slice(0, REPORT_ENTRIES).map((figure) => Math.min(Math.floor(figure * scale), 0xffffffff));
    const report = { stallMs: take(stalls, 1), pullBack: take(pullBacks, UNIT) };
    this.attempt(() => this.seat.send(WorldReport, report));
    this.reportedAt = now;
    return Infinity;
  }

  private attempt(send: () => void): void {
    try {
      send();
    } catch {
      // A full queue or an ended seat is one more lost packet.
    }
  }
}
