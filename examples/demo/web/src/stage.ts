import type { Pen } from "./art/shapes.js";
import { penOf } from "./art/sprites.js";
import { Camera } from "./camera.js";
import type { XY } from "./geometry.js";

export interface Frame {
  pen: Pen;
  camera: Camera;
  nowMs: number;
  elapsedMs: number;
}

/** What the stage shows, and gives the visitor's input to. Places are in cells. */
export interface Scene {
  /** Becomes `data-scene` on the body, by which the style shows a scene's own panels. */
  readonly name: string;
  draw(frame: Frame): void;
  /** The pointer went down, or moved while it was down or up. */
  point(at: XY, how: "press" | "drag" | "hover"): void;
  /** Each axis is from -1 to 1. */
  steer(stick: XY): void;
  /** A key other than those of the stick went down. Reports whether the scene used it. */
  key(code: string): boolean;
}

/** Draws one scene on every frame. */
export class Stage {
  readonly camera = new Camera();
  /** Counts those drawn. */
  frames = 0;

  constructor(
    readonly canvas: HTMLCanvasElement,
    private shown: Scene,
  ) {
    this.scene = shown;
    const pen = penOf(canvas);
    let lastMs = 0;
    const frame = (nowMs: number) => {
      requestAnimationFrame(frame);
      this.fit();
      this.shown.draw({ pen, camera: this.camera, nowMs, elapsedMs: nowMs - lastMs });
      this.frames++;
      lastMs = nowMs;
    };
    requestAnimationFrame(frame);
  }

  get scene(): Scene {
    return this.shown;
  }

  set scene(next: Scene) {
    this.shown.steer({ x: 0, y: 0 });
    this.shown = next;
    document.body.dataset.scene = next.name;
  }

  private fit(): void {
    const { canvas, camera } = this;
    const size = { x: canvas.clientWidth || 1, y: canvas.clientHeight || 1 };
    const density = Math.min(devicePixelRatio, 2);
    if (camera.size.x === size.x && camera.size.y === size.y && camera.density === density) return;
    canvas.width = Math.round(size.x * density);
    canvas.height = Math.round(size.y * density);
    camera.fit(size, density);
  }
}
