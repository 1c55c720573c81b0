import { box, oval, type Pen } from "../art/shapes.js";
import { easel, penOf } from "../art/sprites.js";
import { Role } from "../gen/town_evenstep.js";
import { CELL, type Box, type XY } from "../geometry.js";
import type { Cover, Plan } from "../terrain/plan.js";
import type { Town } from "./town.js";

/** How many cells it is wide and high: as far as the server tells of anyone. */
const SPAN = 96;
const TILE = 32;
const picture = easel(false);
const COLOURS: Record<Cover, string> = {
  grass: "#7cb35f", paving: "#cdc0b2", track: "#dcc391", bridge: "#a87a4e", water: "#58b0d2",
  tree: "#34714f", house: "#a85c4c", rampart: "#615c75", ruin: "#59645f", crag: "#3d5f4c",
};

/** The land around the player, with a dot for each entity, however distant. */
export class Minimap {
  private readonly pen: Pen;
  private readonly tiles = new Map<string, ImageBitmap>();
  private plan: Plan | undefined;
  private corner: XY = { x: 0, y: 0 };

  constructor(
    canvas: HTMLCanvasElement,
    private readonly town: Town,
  ) {
    this.pen = penOf(canvas);
    canvas.addEventListener("pointerdown", ({ offsetX, offsetY }) => {
      const cells = SPAN / canvas.clientWidth;
      town.walkTowards({ x: this.corner.x + offsetX * cells, y: this.corner.y + offsetY * cells });
    });
  }

  /** `view` is what the camera shows, in units of art. */
  draw(plan: Plan, centre: XY, view: Box): void {
    const { pen, town } = this;
    if (plan !== this.plan || this.tiles.size > 64) this.tiles.clear();
    this.plan = plan;
    const scale = pen.canvas.width / SPAN;
    const corner = (this.corner = { x: centre.x - SPAN / 2, y: centre.y - SPAN / 2 });
    pen.setTransform(scale, 0, 0, scale, -Math.round(corner.x * scale), -Math.round(corner.y * scale));
    pen.imageSmoothingEnabled = false;
    for (let y = Math.floor(corner.y / TILE) * TILE; y < corner.y + SPAN; y += TILE) {
      for (let x = Math.floor(corner.x / TILE) * TILE; x < corner.x + SPAN; x += TILE) pen.drawImage(this.tile(plan, x, y), x, y);
    }
    box(pen, "#ffffff30", view.x / CELL, view.y / CELL, view.width / CELL, view.height / CELL, 1);
    for (const { entity, shape, position: { x, y } } of town.actors.values()) {
      const person = entity.state.role === Role.PERSON;
      const size = person || shape !== "hero" ? 2 : 1.25;
      pen.globalAlpha = entity.distant ? 0.55 : 1;
      pen.fillStyle = shape !== "hero" ? "#e8223f" : person ? "#00ffc0" : "#fff";
      pen.fillRect(x - size / 2, y - size / 2, size, size);
    }
    pen.globalAlpha = 1;
    oval(pen, "#2b2140", centre.x, centre.y, 2.4);
    oval(pen, "#ffc875", centre.x, centre.y, 1.7);
  }

  private tile(plan: Plan, left: number, top: number): ImageBitmap {
    const key = `${left} ${top}`;
    const known = this.tiles.get(key);
    if (known) return known;
    const image = picture(TILE, TILE, (pen) => {
      plan.each({ x: left, y: top, width: TILE, height: TILE }, (cover, x, y) => {
        pen.fillStyle = COLOURS[cover];
        pen.fillRect(x - left, y - top, 1, 1);
      });
    });
    this.tiles.set(key, image);
    return image;
  }
}
