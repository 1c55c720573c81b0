import { fountain } from "../art/fountain.js";
import { paintGate } from "../art/masonry.js";
import { Feature, type Landmark } from "../gen/town_evenstep.js";
import { CELL, grown, overlap } from "../geometry.js";
import type { Frame } from "../stage.js";
import type { Cells, Plan } from "./plan.js";

const GATE_MS = 350;
export const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** The fountain and the gate, which move and so are in no chunk. */
export class Landmarks {
  private gateShut = 0;

  /** `drawUpTo` draws those north of a row that it has not drawn yet, with a pen that counts in pixels. */
  begin(frame: Frame, plan: Plan, open: Cells["open"]): { drawUpTo: (y: number) => void } {
    const waiting = plan.landmarks.filter(({ feature }) => feature === Feature.FOUNTAIN || feature === Feature.GATE).sort((a, b) => b.y - a.y);
    return {
      drawUpTo: (y) => {
        for (let next; (next = waiting.at(-1)) && next.y + next.height / 2 < y; waiting.pop()) this.draw(frame, next, open);
      },
    };
  }

  private draw({ pen, camera, nowMs, elapsedMs }: Frame, { feature, x, y, width, height }: Landmark, open: Cells["open"]): void {
    if (feature === Feature.GATE) this.gateShut = Math.max(0, Math.min(1, this.gateShut + ((open(x, y) ? -1 : 1) * elapsedMs) / GATE_MS));
    if (!overlap(grown({ x: x * CELL, y: y * CELL, width: width * CELL, height: height * CELL }, 2 * CELL), camera.view)) return;
    if (feature === Feature.GATE) {
      camera.aim(pen, "art");
      pen.translate(x * CELL, (y + height) * CELL);
      paintGate(pen, width * CELL, this.gateShut);
      camera.aim(pen, "pixels");
    } else {
      const water = fountain((width / 2) * CELL, stillness.matches ? 0 : nowMs / 1000);
      camera.sprites.draw(pen, water, (x + width / 2) * CELL, (y + height / 2) * CELL);
    }
  }
}
