import type { Box } from "../geometry.js";
import type { Pen } from "./shapes.js";

/** Art that is painted once and copied from then on. Equal keys must paint alike. */
export interface Sprite {
  key: string;
  /** All that `paint` touches, around the origin. */
  frame: Box;
  paint(pen: Pen): void;
}

export function penOf(canvas: HTMLCanvasElement, alpha = true): Pen {
  const pen = canvas.getContext("2d", { alpha });
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}

export function blankPen(width: number, height: number, alpha = true): Pen {
  return penOf(Object.assign(document.createElement("canvas"), { width, height }), alpha);
}

/** Over this the cache starts afresh. A crowd of 200 needs about half. */
const MAX_SPRITES = 6000;

/** The sprites of one zoom, which is in pixels to a unit of art. */
export class Sprites {
  private readonly painted = new Map<string, HTMLCanvasElement>();

  constructor(readonly zoom: number) {}

  /** `pen` must count in pixels, while x and y are in units of art. Copies land on whole pixels, which is sharp and fast. */
  draw(pen: Pen, sprite: Sprite, x: number, y: number): void {
    const { zoom } = this;
    const left = Math.floor(sprite.frame.x * zoom);
    const top = Math.floor(sprite.frame.y * zoom);
    let image = this.painted.get(sprite.key);
    if (!image) {
      const own = blankPen(Math.ceil(sprite.frame.width * zoom) + 1, Math.ceil(sprite.frame.height * zoom) + 1);
      own.setTransform(zoom, 0, 0, zoom, -left, -top);
      sprite.paint(own);
      if (this.painted.size >= MAX_SPRITES) this.painted.clear();
      this.painted.set(sprite.key, (image = own.canvas));
    }
    pen.drawImage(image, Math.round(x * zoom) + left, Math.round(y * zoom) + top);
  }
}
