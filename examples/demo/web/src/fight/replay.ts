import type { Playback } from "@evenstep/client/replay";
import { element, write } from "../dom.js";
import type { Arena, GameEvent, Input } from "../gen/fight_sim.js";
import type { XY } from "../geometry.js";
import { TICK_RATE } from "./rules.js";
import type { Picture, Show } from "./show.js";

const SPEEDS = [1, 2, 4, 0.25, 0.5];
const SKIP_TICKS = 3 * TICK_RATE;

export function minutes(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/** A replay, with its bar. */
export class ReplayShow implements Show {
  readonly name = "replay";
  readonly place = -1;

  private readonly bar = element("seek", HTMLInputElement);
  private readonly unbind = new AbortController();
  private scrubbing = false;
  private shown: Picture;

  constructor(
    readonly id: string,
    private readonly playback: Playback<Arena, Input, GameEvent>,
    private readonly onFailure: (error: unknown) => void,
  ) {
    const { bar, unbind: { signal } } = this;
    this.shown = playback.frame();
    Object.assign(bar, { min: playback.replay.header.firstTick, max: playback.replay.ticks });
    bar.addEventListener("input", () => playback.seek(bar.valueAsNumber), { signal });
    bar.addEventListener("pointerdown", () => (this.scrubbing = true), { signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (this.scrubbing = false), { signal });
    element("pause", HTMLElement).addEventListener("click", () => this.toggle(), { signal });
    const faster = () => (playback.speed = SPEEDS[SPEEDS.indexOf(playback.speed) + 1] ?? 1);
    element("speed", HTMLElement).addEventListener("click", faster, { signal });
  }

  get speed(): number {
    return this.playback.paused ? 0 : this.playback.speed;
  }

  private get ended(): boolean {
    return this.shown.phase === "over";
  }

  frame(): Picture {
    const { playback, bar } = this;
    try {
      this.shown = playback.frame();
    } catch (error) {
      queueMicrotask(() => this.onFailure(error));
    }
    if (!this.scrubbing) bar.valueAsNumber = playback.tick;
    write(element("elapsed", HTMLElement), `${minutes(this.shown.tick / TICK_RATE)} / ${minutes(playback.replay.ticks / TICK_RATE)}`);
    write(element("pause", HTMLElement), this.ended ? "Again" : playback.paused ? "Play" : "Pause");
    write(element("speed", HTMLElement), `${playback.speed}×`);
    return this.shown;
  }

  steer({ x }: XY): void {
    if (x) this.playback.seek(this.playback.tick + Math.sign(x) * SKIP_TICKS);
  }

  key(code: string): boolean {
    if (code === "Space") this.toggle();
    return code === "Space";
  }

  close(): void {
    this.unbind.abort();
    this.playback.close();
  }

  private toggle(): void {
    if (this.ended) this.playback.seek(0);
    this.playback.paused = !this.ended && !this.playback.paused;
  }
}
