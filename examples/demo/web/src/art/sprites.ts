import type { Box } from "../geometry.js";
import type { Pen } from "./shapes.js";

/** Art that is painted once and copied from then on. Equal keys must paint alike. */
export interface Sprite {
  key: string;
  /** All that `paint` touches, around the origin. */
  frame: Box;
  paint(pen: Pen): void;
}

export function penOf(canvas: HTMLCanvasElement): Pen {
  return required(canvas.getContext("2d", { alpha: false }));
}

export function required<T>(pen: T | null): T {
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}

/** Returns a function that paints pictures. They share a canvas, since making one costs more than most pictures do. */
export function easel(alpha: boolean): (width: number, height: number, paint: (pen: Pen) => void) => ImageBitmap {
  const canvas = new OffscreenCanvas(1, 1);
  // The hint keeps this off the GPU, where each small picture would be a round trip.
  const pen = required(canvas.getContext("2d", { alpha, willReadFrequently: true }));
  return (width, height, paint) => {
    Object.assign(canvas, { width, height });
    pen.save();
    paint(pen);
    pen.restore();
    return canvas.transferToImageBitmap();
  };
}

const picture = easel(true);

/** Over this the cache starts afresh. A crowd of 200 needs about half. */
const MAX_SPRITES = 6000;

/** The sprites of one zoom, which is in pixels to a unit of art. */
export class Sprites {
  private readonly painted = new Map<string, ImageBitmap>();

  constructor(readonly zoom: number) {}

  /** `pen` must count in pixels, while x and y are in units of art. Copies land on whole pixels, which is sharp and fast. */
  draw(pen: Pen, sprite: Sprite, x: number, y: number): void {
    const { zoom } = this;
    const left = Math.floor(sprite.frame.x * zoom);
    const top = Math.floor(sprite.frame.y * zoom);
    let image = this.painted.get(sprite.key);
    if (!image) {
      image = picture(Math.ceil(sprite.frame.width * zoom) + 1, Math.ceil(sprite.frame.height * zoom) + 1, (own) => {
        own.setTransform(zoom, 0, 0, zoom, -left, -top);
        sprite.paint(own);
      });
      if (this.painted.size >= MAX_SPRITES) this.painted.clear();
      this.painted.set(sprite.key, image);
    }
    pen.drawImage(image, Math.round(x * zoom) + left, Math.round(y * zoom) + top);
  }
}
