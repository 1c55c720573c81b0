import { HEIGHT } from "../art/figure.js";
import type { Pen } from "../art/shapes.js";
import type { Arena } from "../gen/fight_sim.js";
import { CELL, type XY } from "../geometry.js";
import { inWorld, type Body } from "./bodies.js";
import type { News } from "./show.js";
import { paintBurst, paintDust, paintHealing, paintSplinters, paintWave, paintWord } from "./sparks.js";

interface Effect extends XY {
  /** Of the event that caused it. */
  key: string;
  atMs: number;
  lifeMs: number;
  paint(pen: Pen, age: number): void;
  /** In cells. */
  shake?: number;
  /** The fighter whom it lights up. */
  flash?: number;
  finisher?: boolean;
}

const MAX_EFFECTS = 96;
const FLASH_MS = 90;
const SHAKE_MS = 220;
const FINISHER_MS = 1500;

/** Starts what an event looks like as soon as it is predicted, and takes it back if it is cancelled. */
export class Effects {
  private live: Effect[] = [];
  private nowMs = 0;

  advance(elapsedMs: number): void {
    this.nowMs += elapsedMs;
    this.live = this.live.filter(({ atMs, lifeMs }) => this.nowMs - atMs < lifeMs).slice(-MAX_EFFECTS);
  }

  /** Without a key, all. */
  cancel(key?: string): void {
    this.live = this.live.filter((effect) => key !== undefined && effect.key !== key);
  }

  /** `own` is the visitor's fighter, whose wounds are shown in red. */
  start(event: News, arena: Arena, bodies: Body[], own: number): void {
    const seed = event.id.tick;
    const add = (at: XY | undefined, lifeMs: number, paint: Effect["paint"], more: Partial<Effect> = {}) => {
      if (at) this.live.push({ key: event.key, atMs: this.nowMs, lifeMs, paint, ...at, ...more });
    };
    const on = (index: number, height: number, aside = 0) => {
      const body = bodies.find(({ fighter }) => fighter.index === index);
      return body && { x: body.x * CELL + aside, y: (body.y - body.z) * CELL - HEIGHT[body.shape] * height };
    };
    const say = (index: number, text: string, colour: string) => add(on(index, 1.6), 800, (pen, age) => paintWord(pen, age, text, 15, colour));
    switch (event.kind) {
      case "Hit": {
        const { target, damage, guarded } = event.value;
        const colour = guarded ? "#8fd6ff" : target === own ? "#ff6b6b" : "#ffd23c";
        const jolt = guarded ? {} : { shake: 0.05 + damage * 0.007, flash: target };
        add(on(target, 0.5), 380, (pen, age) => paintBurst(pen, age, 26 + damage * 1.4, colour, seed), jolt);
        add(on(target, 1, ((seed % 5) - 2) * 13), 850, (pen, age) => paintWord(pen, age, String(damage), 19 + damage * 0.6, colour));
        if (guarded) say(target, "GUARD", colour);
        break;
      }
      case "Launch":
        add(on(event.value.target, 0), 450, (pen, age) => paintWave(pen, age, 56, "#bfeaff"));
        break;
      case "Grab":
        add(on(event.value.target, 0.5), 300, (pen, age) => paintWave(pen, 1 - age, 50, "#d9a7ff"));
        break;
      case "Throw":
        say(event.value.attacker, "THROW", "#d9a7ff");
        break;
      case "Escape":
        say(event.value.target, "ESCAPED", "#7fdcc0");
        add(on(event.value.target, 0.5), 400, (pen, age) => paintWave(pen, age, 70, "#7fdcc0"));
        break;
      case "Dodge":
      case "Spawn":
        add(on(event.value.fighter, 0), 400, paintDust);
        break;
      case "Land":
        add(on(event.value.fighter, 0), 500, paintDust, { shake: 0.06 });
        break;
      case "Heal":
        add(on(event.value.fighter, 0.5), 900, paintHealing);
        say(event.value.fighter, "POTION", "#7dffb0");
        break;
      case "Break": {
        const { x, y } = inWorld(arena, event.value);
        add({ x: (x + 0.5) * CELL, y: (y + 0.5) * CELL }, 650, (pen, age) => paintSplinters(pen, age, seed), { shake: 0.06 });
        break;
      }
      case "KnockOut":
        add(on(event.value.target, 0.5), 700, (pen, age) => paintBurst(pen, age, 80, "#ff8f50", seed + 1), { shake: 0.3 });
        break;
      case "Finisher":
        add(on(event.value.target, 0.5), FINISHER_MS, (pen, age) => paintWave(pen, age, 420, "#fff"), { finisher: true });
        break;
      default:
    }
  }

  /** Where the deciding blow fell, in cells, while its slow motion lasts. */
  get finisher(): XY | undefined {
    const found = this.live.find(({ finisher }) => finisher);
    return found && { x: found.x / CELL, y: found.y / CELL };
  }

  /** How far to move the camera, in cells. */
  get jolt(): XY {
    const size = Math.max(0, ...this.live.map(({ shake = 0, atMs }) => shake * (1 - (this.nowMs - atMs) / SHAKE_MS)));
    return { x: Math.sin(this.nowMs / 11) * size, y: Math.cos(this.nowMs / 8) * size * 0.7 };
  }

  flashes(fighter: number): boolean {
    return this.live.some(({ flash, atMs }) => flash === fighter && this.nowMs - atMs < FLASH_MS);
  }

  draw(pen: Pen): void {
    for (const effect of this.live) {
      pen.save();
      pen.translate(effect.x, effect.y);
      effect.paint(pen, (this.nowMs - effect.atMs) / effect.lifeMs);
      pen.restore();
    }
  }
}
