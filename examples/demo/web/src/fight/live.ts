import type { Match } from "@evenstep/client/battle";
import { element, write } from "../dom.js";
import type { Arena, GameEvent, Input } from "../gen/fight_sim.js";
import { apart, type XY } from "../geometry.js";
import type { Pointing } from "../stage.js";
import { inWorld } from "./bodies.js";
import { bindPad, MOVES, type Move } from "./pad.js";
import { COMMANDS, DIRECTIONS, HOLD, TICK_RATE } from "./rules.js";
import type { Picture, Show } from "./show.js";

export type Fight = Match<Arena, Input, GameEvent>;

/** In cells: a click attacks a foe this near, and a held pointer leads the fighter from this far, at a run from that. */
const [CLICK_REACH, LEAD_FROM, RUN_FROM] = [2.2, 0.5, 3.5];
/** How far a thumb must push to run. */
const RUN_TILT = 0.9;

/** A match that is going on. A spectator's takes no input. */
export class LiveShow implements Show {
  readonly name: "fight" | "watch";
  readonly id: string;
  readonly place: number;
  readonly speed = 1;

  private readonly held = new Set<Move>();
  private readonly unbind = new AbortController();
  private keys: XY = { x: 0, y: 0 };
  private thumb: XY | undefined;
  private pointer: XY | undefined;
  private arena: Arena | undefined;

  constructor(readonly match: Fight) {
    this.place = match.place;
    this.name = match.place < 0 ? "watch" : "fight";
    this.id = match.seat?.roomId ?? "";
    const timer = setInterval(() => this.showFigures(), 250);
    this.unbind.signal.addEventListener("abort", () => clearInterval(timer));
    this.showFigures();
    if (match.place < 0) return;
    match.poll = (_, arena) => this.input(arena);
    bindPad({ press: (move) => this.press(move), lift: (move) => this.lift(move), tilt: (thumb) => (this.thumb = thumb) }, this.unbind.signal);
  }

  frame(): Picture {
    const picture = this.match.frame();
    this.arena = picture.current;
    return picture;
  }

  steer(stick: XY): void {
    this.keys = stick;
  }

  key(code: string): boolean {
    const move = MOVES[code];
    if (move) this.press(move);
    return move !== undefined;
  }

  release(code?: string): void {
    for (const move of this.held) if (code === undefined || MOVES[code] === move) this.lift(move);
    if (code === undefined) this.pointer = this.thumb = undefined;
  }

  point(at: XY, how: Pointing): void {
    if (how === "lift") this.pointer = undefined;
    else if (how === "press" || this.pointer) this.pointer = at;
    const me = this.arena?.fighters[this.place];
    const inReach = me && this.arena?.fighters.some(({ team, health, position }) => team !== me.team && health > 0 && apart(position, me.position) < CLICK_REACH);
    if (how === "secondary") this.match.command(COMMANDS.launcher);
    else if (how === "press" && inReach) this.match.command(COMMANDS.attack);
  }

  close(): void {
    this.release();
    this.unbind.abort();
    this.match.leave();
  }

  private press(move: Move): void {
    this.held.add(move);
    document.getElementById(move)?.classList.add("pressed");
    if (move !== "run" && move !== "guard") this.match.command(COMMANDS[move]);
  }

  private lift(move: Move): void {
    this.held.delete(move);
    document.getElementById(move)?.classList.remove("pressed");
  }

  private input(arena: Arena): Input {
    const { keys, thumb, pointer, held } = this;
    const me = arena.fighters[this.place];
    let [way, runs] = [keys, held.has("run")];
    if (thumb) {
      [way, runs] = [thumb, Math.hypot(thumb.x, thumb.y) >= RUN_TILT];
    } else if (pointer && me && !keys.x && !keys.y) {
      const here = inWorld(arena, me.position);
      if (apart(pointer, here) > LEAD_FROM) way = { x: pointer.x - here.x, y: pointer.y - here.y };
      runs ||= apart(pointer, here) > RUN_FROM;
    }
    const notch = Math.round((Math.atan2(way.y, way.x) / (2 * Math.PI)) * DIRECTIONS) & (DIRECTIONS - 1);
    return { stick: way.x || way.y ? notch + 1 : 0, buttons: (runs ? HOLD.run : 0) | (held.has("guard") ? HOLD.guard : 0) };
  }

  private showFigures(): void {
    const { delay, prediction, lastRollback, rollbacks } = this.match.stats;
    const ticks = (count: number) => `${count} ${count === 1 ? "tick" : "ticks"}`;
    const figures = { delay: `${Math.round((delay * 1000) / TICK_RATE)} ms`, prediction: ticks(prediction), depth: ticks(lastRollback), rollbacks: String(rollbacks) };
    for (const [id, text] of Object.entries(figures)) write(element(id, HTMLElement), text);
  }
}
