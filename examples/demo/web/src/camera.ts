import type { Box } from "./art/layout.js";
import type { XY } from "./walk.js";

/** Below this the characters get too small, so the camera follows the player instead of showing everything. */
const MIN_SCALE = 0.66;

/** Maps the scene onto a canvas, in CSS pixels. */
export class Camera {
  readonly scale: number;
  /** All that the camera can ever show. */
  readonly range: Box;
  private corner: XY | undefined;
  private readonly view: XY;

  constructor(size: XY, scene: Box) {
    this.scale = Math.max(MIN_SCALE, Math.min(size.x / scene.width, size.y / scene.height));
    this.view = { x: size.x / this.scale, y: size.y / this.scale };
    const width = Math.max(scene.width, this.view.x);
    const height = Math.max(scene.height, this.view.y);
    this.range = { x: scene.x - (width - scene.width) / 2, y: scene.y - (height - scene.height) * 0.7, width, height };
  }

  follow(target: XY, elapsedMs: number): void {
    const { range, view } = this;
    const x = Math.max(range.x, Math.min(target.x - view.x / 2, range.x + range.width - view.x));
    const y = Math.max(range.y, Math.min(target.y - view.y * 0.65, range.y + range.height - view.y));
    const from = this.corner ?? { x, y };
    const share = 1 - Math.exp(-elapsedMs / 250);
    this.corner = { x: from.x + (x - from.x) * share, y: from.y + (y - from.y) * share };
  }

  toCanvas({ x, y }: XY): XY {
    const corner = this.corner ?? this.range;
    return { x: (x - corner.x) * this.scale, y: (y - corner.y) * this.scale };
  }

  toScene({ x, y }: XY): XY {
    const corner = this.corner ?? this.range;
    return { x: x / this.scale + corner.x, y: y / this.scale + corner.y };
  }
}
