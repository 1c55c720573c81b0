import type { Pen } from "./art/shapes.js";
import { Sprites } from "./art/sprites.js";
import { apart, CELL, type Box, type XY } from "./geometry.js";

/** About how many cells a large screen shows. The server's nearest tiers cover them. */
const CELLS_SHOWN = 900;
const MIN_CELL_PIXELS = 30;

/** Maps cells onto the canvas. A cell is a whole number of device pixels, so that chunks join. */
export class Camera {
  size: XY = { x: 1, y: 1 };
  density = 1;
  sprites = new Sprites(1);
  /** How much nearer than in the world the picture is painted. */
  closeness = 1;
  /** Moves the picture for a moment, in cells. */
  jolt: XY = { x: 0, y: 0 };
  private centre: XY | undefined;

  /** `size` is in CSS pixels. */
  fit(size: XY, density: number, closeness: number): void {
    const zoom = Math.round(Math.max(MIN_CELL_PIXELS, Math.sqrt((size.x * size.y) / CELLS_SHOWN)) * density * closeness) / CELL;
    this.closeness = closeness;
    this.size = size;
    this.density = density;
    if (zoom !== this.sprites.zoom) this.sprites = new Sprites(zoom);
  }

  follow(target: XY, elapsedMs: number): void {
    const from = this.centre && apart(this.centre, target) < 20 ? this.centre : target;
    const share = 1 - Math.exp(-elapsedMs / 160);
    this.centre = { x: from.x + (target.x - from.x) * share, y: from.y + (target.y - from.y) * share };
  }

  /** What is shown, in units of art. Its corner is on a whole pixel. */
  get view(): Box {
    const { zoom } = this.sprites;
    const [width, height] = [(this.size.x * this.density) / zoom, (this.size.y * this.density) / zoom];
    const corner = (cells: number, span: number) => Math.round((cells * CELL - span / 2) * zoom) / zoom;
    const { x, y } = this.centre ?? { x: 0, y: 0 };
    return { x: corner(x + this.jolt.x, width), y: corner(y + this.jolt.y, height), width, height };
  }

  /** CSS pixels to a unit of art. */
  get scale(): number {
    return this.sprites.zoom / this.density;
  }

  toCanvas({ x, y }: XY): XY {
    const { view, scale } = this;
    return { x: (x * CELL - view.x) * scale, y: (y * CELL - view.y) * scale };
  }

  toCells({ x, y }: XY): XY {
    const { view, scale } = this;
    return { x: (x / scale + view.x) / CELL, y: (y / scale + view.y) / CELL };
  }

  /** Makes a pen count from the map's corner, in device pixels or in units of art, or from the canvas's in CSS pixels. */
  aim(pen: Pen, units: "pixels" | "art" | "canvas"): void {
    const { view, density, sprites: { zoom } } = this;
    const scale = units === "art" ? zoom : 1;
    if (units === "canvas") pen.setTransform(density, 0, 0, density, 0, 0);
    else pen.setTransform(scale, 0, 0, scale, -Math.round(view.x * zoom), -Math.round(view.y * zoom));
  }
}
