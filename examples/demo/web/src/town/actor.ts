import type { Entity } from "@evenstep/client/world";
import type { Figure, Shape } from "../art/figure.js";
import { Kind, type Being } from "../gen/town_evenstep.js";
import type { XY } from "../geometry.js";

const SHAPES: Partial<Record<Kind, Shape>> = { [Kind.SLIME]: "slime", [Kind.WOLF]: "wolf", [Kind.OGRE]: "ogre" };
/** Whoever has stood this long turns to the camera. */
const IDLE_MS = 900;

export function shapeOfKind(kind: Kind): Shape {
  return SHAPES[kind] ?? "hero";
}

/** An entity as shown. The world says where it is; this adds how its body moves. */
export class Actor implements Figure {
  position: XY;
  readonly stance = { heading: { x: 0, y: 1 }, stride: 0, pace: 0 };
  eyesShut = false;
  speech: { text: string; atMs: number } | undefined;
  private movedMs = -Infinity;

  constructor(readonly entity: Entity<Being>) {
    this.position = entity.pose();
  }

  get shape(): Shape {
    return shapeOfKind(this.entity.state.kind);
  }

  get look(): number {
    return this.entity.state.look;
  }

  advance(nowMs: number, elapsedMs: number): void {
    const { stance, entity } = this;
    const pose = entity.pose(nowMs);
    const ease = (ms: number) => 1 - Math.exp(-elapsedMs / ms);
    this.position = pose;
    if (pose.moving) this.movedMs = nowMs;
    const idle = nowMs - this.movedMs > IDLE_MS && this.shape === "hero";
    stance.heading.x += ((idle ? 0 : Math.cos(pose.facing)) - stance.heading.x) * ease(60);
    stance.heading.y += ((idle ? 1 : Math.sin(pose.facing)) - stance.heading.y) * ease(60);
    stance.pace += (Number(pose.moving) - stance.pace) * ease(70);
    stance.stride += (elapsedMs / 1000) * (pose.moving ? 6 + entity.speed * 2 : 4);
    // Nobody blinks in step.
    this.eyesShut = entity.state.away || (idle && (nowMs + entity.id * 731) % 4000 > 3870);
  }
}
