import type { News } from "./show.js";

/** A pause of more ticks than this ends a combo. */
const COMBO_GAP = 32;

/** Counts combos. It takes only confirmed hits, so a count never has to be taken back. */
export class Tally {
  private readonly runs = new Map<number, { hits: number; best: number; tick: number }>();

  count(event: News): void {
    if (event.status !== "confirmed" || event.kind !== "Hit" || event.value.guarded) return;
    const { attacker, target } = event.value;
    const { tick } = event.id;
    const hits = this.combo(attacker, tick) + 1;
    this.runs.set(attacker, { hits, best: Math.max(hits, this.best(attacker)), tick });
    const broken = this.runs.get(target);
    if (broken) broken.hits = 0;
  }

  combo(fighter: number, tick: number): number {
    const run = this.runs.get(fighter);
    return run && tick >= run.tick && tick - run.tick <= COMBO_GAP ? run.hits : 0;
  }

  best(fighter: number): number {
    return this.runs.get(fighter)?.best ?? 0;
  }
}
