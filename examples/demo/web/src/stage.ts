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

/** The pointer went down, stayed down, moved or went up; or its second button was pressed. */
export type Pointing = "press" | "drag" | "hover" | "lift" | "secondary";

/** What the stage shows, and gives the visitor's input to. Places are in cells. */
export interface Scene {
  /** Becomes `data-scene` on the body, by which the style shows a scene's own panels. */
  readonly name: string;
  /** How much nearer than in the world the camera is. */
  readonly closeness: number;
  /** Magnifies that picture for a moment, without painting it afresh. */
  readonly closeUp?: number;
  draw(frame: Frame): void;
  point(at: XY, how: Pointing): void;
  /** Each axis is from -1 to 1. */
  steer(stick: XY): void;
  /** A key other than those of the stick went down. Reports whether the scene used it. */
  key(code: string): boolean;
  /** A key went up, or without a code all did. */
  release?(code?: string): void;
}

const ZOOM_MS = 130;

/** Draws one scene on every frame. */
export class Stage {
  readonly camera = new Camera();
  /** Counts those drawn. */
  frames = 0;
  private magnified = 1;
  private stick: XY = { x: 0, y: 0 };

  constructor(
    readonly canvas: HTMLCanvasElement,
    private shown: Scene,
  ) {
    this.scene = shown;
    const pen = penOf(canvas);
    let lastMs = 0;
    const frame = (nowMs: number) => {
      requestAnimationFrame(frame);
      this.fit(this.zoom(nowMs - lastMs));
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
    this.shown.release?.();
    this.shown = next;
    this.camera.jolt = { x: 0, y: 0 };
    document.body.dataset.scene = next.name;
    if (this.stick.x || this.stick.y) next.steer(this.stick);
  }

  /** What is held is handed on to the next scene. */
  steer(stick: XY): void {
    this.stick = stick;
    this.shown.steer(stick);
  }

  /** Each zoom paints the terrain anew, so on the way between two the browser stretches the wider. Returns the one to paint. */
  private zoom(elapsedMs: number): number {
    const { closeness, closeUp = 1 } = this.shown;
    const gap = this.magnified - closeness * closeUp;
    this.magnified = closeness * closeUp + (Math.abs(gap) < 0.01 ? 0 : gap * Math.exp(-elapsedMs / ZOOM_MS));
    const painted = this.magnified >= closeness ? closeness : Math.min(this.camera.closeness, closeness);
    this.canvas.style.scale = this.magnified === painted ? "" : String(this.magnified / painted);
    return painted;
  }

  private fit(closeness: number): void {
    const { canvas, camera } = this;
    const size = { x: canvas.clientWidth || 1, y: canvas.clientHeight || 1 };
    const density = Math.min(devicePixelRatio, 2);
    if (camera.size.x === size.x && camera.size.y === size.y && camera.density === density && camera.closeness === closeness) return;
    canvas.width = Math.round(size.x * density);
    canvas.height = Math.round(size.y * density);
    camera.fit(size, density, closeness);
  }
}
