import type { Pen } from "../art/shapes.js";
import { easel, type Sprites } from "../art/sprites.js";
import type { Camera } from "../camera.js";
import { CELL, grown, overlap, type Box } from "../geometry.js";
import { paintGround } from "./ground.js";
import type { Plan } from "./plan.js";
import { thingsOn, type Thing } from "./things.js";

/** The side of a chunk, in cells. Painting one must fit in a frame. */
const SIDE = 6;
const SPAN = SIDE * CELL;
const picture = easel(false);

interface Chunk {
  image: ImageBitmap;
  things: Thing[];
  bounds: Box;
}

/** The picture of a map, for any scene. It keeps the chunks around the camera. */
export class Terrain {
  private readonly chunks = new Map<number, Chunk>();
  private sprites: Sprites | undefined;

  constructor(readonly plan: Plan) {}

  /** Draws ground and things alike, with a pen that counts in pixels. */
  draw(pen: Pen, { sprites, view }: Camera): void {
    if (sprites !== this.sprites) this.forget(() => true);
    this.sprites = sprites;
    const pixels = Math.round(SPAN * sprites.zoom);
    let spare = 1; // chunks to paint before they are needed
    eachChunk(grown(view, SPAN / 2), (key, column, row) => {
      const bounds = { x: column * SPAN, y: row * SPAN, width: SPAN, height: SPAN };
      const shown = overlap(bounds, view);
      let chunk = this.chunks.get(key);
      if (!chunk && (shown || spare-- > 0)) this.chunks.set(key, (chunk = this.paint(sprites, bounds, pixels)));
      if (chunk && shown) pen.drawImage(chunk.image, column * pixels, row * pixels);
    });
    const kept = grown(view, 2 * SPAN);
    this.forget(({ bounds }) => !overlap(bounds, kept));
  }

  /** Draws again, over what was just drawn in `bounds`, the things that stand south of `depth`. Reports whether there are any. */
  cover(pen: Pen, sprites: Sprites, bounds: Box, depth: number): boolean {
    const front: Thing[] = [];
    eachChunk(bounds, (key) => {
      for (const thing of this.chunks.get(key)?.things ?? []) {
        if (thing.depth > depth && overlap(thing.bounds, bounds) && !front.some(({ x, y }) => x === thing.x && y === thing.y)) front.push(thing);
      }
    });
    if (front.length === 0) return false;
    const pixel = (units: number) => Math.round(units * sprites.zoom);
    pen.save();
    pen.beginPath();
    pen.rect(pixel(bounds.x), pixel(bounds.y), pixel(bounds.width), pixel(bounds.height));
    pen.clip();
    for (const { sprite, x, y } of front.sort((a, b) => a.depth - b.depth)) sprites.draw(pen, sprite, x, y);
    pen.restore();
    return true;
  }

  private forget(unwanted: (chunk: Chunk) => boolean): void {
    for (const [key, chunk] of this.chunks) {
      if (!unwanted(chunk)) continue;
      chunk.image.close();
      this.chunks.delete(key);
    }
  }

  private paint(sprites: Sprites, bounds: Box, pixels: number): Chunk {
    const area = { x: bounds.x / CELL, y: bounds.y / CELL, width: SIDE, height: SIDE };
    const things = thingsOn(this.plan, area);
    const image = picture(pixels, pixels, (pen) => {
      pen.translate((-area.x / SIDE) * pixels, (-area.y / SIDE) * pixels);
      pen.save();
      pen.scale(sprites.zoom, sprites.zoom);
      paintGround(pen, this.plan, area);
      pen.restore();
      for (const { sprite, x, y } of things) sprites.draw(pen, sprite, x, y);
    });
    return { image, things, bounds };
  }
}

function eachChunk(box: Box, visit: (key: number, column: number, row: number) => void): void {
  for (let row = Math.floor(box.y / SPAN); row * SPAN < box.y + box.height; row++) {
    for (let column = Math.floor(box.x / SPAN); column * SPAN < box.x + box.width; column++) visit(row * 4096 + column, column, row);
  }
}
