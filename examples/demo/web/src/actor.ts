import type { Player, Walk } from "./gen/plaza_evenstep.js";
import { positionAt, type XY } from "./walk.js";

/** How fast a jump, as after an outage, is turned into a glide. */
const GLIDE_MS = 140;

/** A player as shown: where the server's walks put them, and how their body moves on the way. */
export class Actor {
  position: XY = { x: 0, y: 0 };
  /** Eases towards the direction of travel. */
  readonly heading: XY = { x: 0, y: 1 };
  /** The phase of the legs, in radians, and how far they swing, from 0 to 1. */
  stride = 0;
  pace = 0;
  opacity = 0;
  speech: { text: string; atMs: number } | undefined;

  private current: Walk | undefined;
  /** Walks that begin after the time shown. */
  private coming: Walk[] = [];
  private shownMs: number | undefined;
  private readonly error: XY = { x: 0, y: 0 };

  constructor(public player: Player) {
    this.current = player.walk;
  }

  get destination(): XY | undefined {
    return (this.coming.at(-1) ?? this.current)?.path.at(-1);
  }

  follow(walk: Walk | undefined): void {
    // A hidden tab draws nothing, and must not gather walks for ever.
    if (walk) this.coming = [...this.coming.slice(-3), walk];
  }

  advance(timeMs: number): void {
    const beforeMs = this.shownMs ?? timeMs;
    const elapsed = Math.max(0, timeMs - beforeMs);
    const ease = (ms: number) => 1 - Math.exp(-elapsed / ms);
    for (let next; (next = this.coming[0]) && next.startMs <= timeMs; this.coming.shift()) {
      // The two walks agree at the new one's start. If it came late, we have shown too much of the old.
      const switchMs = Math.max(beforeMs, next.startMs);
      const shown = positionAt(this.current ?? next, switchMs);
      const actual = positionAt(next, switchMs);
      this.error.x += shown.x - actual.x;
      this.error.y += shown.y - actual.y;
      this.current = next;
    }
    if (!this.current) return;
    this.error.x *= 1 - ease(GLIDE_MS);
    this.error.y *= 1 - ease(GLIDE_MS);
    const now = positionAt(this.current, timeMs);
    const soon = positionAt(this.current, timeMs + 20);
    this.position = { x: now.x + this.error.x, y: now.y + this.error.y };
    this.shownMs = timeMs;

    const step = Math.hypot(soon.x - now.x, soon.y - now.y);
    const walking = step > 0.1;
    // Whoever stands turns to the camera.
    this.heading.x += ((walking ? (soon.x - now.x) / step : 0) - this.heading.x) * ease(walking ? 70 : 500);
    this.heading.y += ((walking ? (soon.y - now.y) / step : 1) - this.heading.y) * ease(walking ? 70 : 500);
    this.pace += (Number(walking) - this.pace) * ease(70);
    this.stride += elapsed * 0.015 * this.pace;
    this.opacity += ((this.player.away ? 0.45 : 1) - this.opacity) * ease(150);
  }
}
