import type { Client } from "@evenstep/client";
import { drawBackdrop } from "./art/backdrop.js";
import { CHARACTER_HEIGHT, drawCharacter, drawMarkers } from "./art/character.js";
import { drawFountain } from "./art/fountain.js";
import { drawClockHands } from "./art/houses.js";
import { drawLabels } from "./art/labels.js";
import { layOut, project, unproject, type Layout } from "./art/layout.js";
import type { Pen } from "./art/shapes.js";
import { Camera } from "./camera.js";
import type { Plaza } from "./plaza.js";
import type { XY } from "./walk.js";

/** The picture runs this far behind the server, so that most walks arrive before they begin. */
const DELAY_MS = 80;

/** What depends on the size of the canvas. */
interface View {
  size: XY;
  density: number;
  layout: Layout;
  camera: Camera;
  backdrop: HTMLCanvasElement;
}

/** Draws the plaza on every frame. */
export class Stage {
  private view: View | undefined;
  private drawnAtMs = 0;
  private readonly stillness = matchMedia("(prefers-reduced-motion: reduce)");

  constructor(
    readonly canvas: HTMLCanvasElement,
    private readonly plaza: Plaza,
    private readonly client: Client,
  ) {
    const pen = penOf(canvas);
    const frame = (nowMs: number) => {
      requestAnimationFrame(frame);
      const view = this.fit();
      if (view) this.draw(pen, view, nowMs);
    };
    requestAnimationFrame(frame);
  }

  groundAt(onCanvas: XY): XY | undefined {
    return this.view && unproject(this.view.camera.toScene(onCanvas));
  }

  private fit(): View | undefined {
    const { canvas, view, plaza } = this;
    const size = { x: canvas.clientWidth, y: canvas.clientHeight };
    const density = Math.min(devicePixelRatio, 3);
    if (view?.size.x === size.x && view.size.y === size.y && view.density === density) return view;
    if (!plaza.ground || !size.x || !size.y) return undefined;
    canvas.width = Math.round(size.x * density);
    canvas.height = Math.round(size.y * density);

    const layout = layOut(plaza.ground);
    const camera = new Camera(size, layout.scene);
    const { range } = camera;
    const zoom = camera.scale * density;
    const backdrop = document.createElement("canvas");
    backdrop.width = Math.ceil(range.width * zoom) + 1;
    backdrop.height = Math.ceil(range.height * zoom) + 1;
    const pen = penOf(backdrop);
    pen.setTransform(zoom, 0, 0, zoom, -range.x * zoom, -range.y * zoom);
    drawBackdrop(pen, layout, { ...range, width: range.width + 4, height: range.height + 4 });
    return (this.view = { size, density, layout, camera, backdrop });
  }

  private draw(pen: Pen, { size, density, layout, camera, backdrop }: View, nowMs: number): void {
    const serverMs = this.client.serverTime();
    const { me } = this.plaza;
    const actors = [...this.plaza.actors.values()];
    for (const actor of actors) actor.advance(serverMs - DELAY_MS);
    actors.sort((a, b) => a.position.y - b.position.y);
    if (me) camera.follow(project(me.position), nowMs - this.drawnAtMs);
    this.drawnAtMs = nowMs;

    // On whole pixels, or the backdrop would blur.
    const corner = camera.toCanvas(camera.range);
    pen.setTransform(1, 0, 0, 1, Math.round(corner.x * density), Math.round(corner.y * density));
    pen.drawImage(backdrop, 0, 0);
    pen.scale(camera.scale * density, camera.scale * density);
    pen.translate(-camera.range.x, -camera.range.y);

    const seconds = this.stillness.matches ? 0 : nowMs / 1000;
    drawClockHands(pen, layout, new Date(serverMs));
    if (me) drawMarkers(pen, me, seconds);
    const inFront = (actor: { position: XY }) => project(actor.position).y > layout.fountain.y;
    for (const actor of actors) if (!inFront(actor)) drawCharacter(pen, actor, seconds);
    drawFountain(pen, layout, seconds);
    for (const actor of actors) if (inFront(actor)) drawCharacter(pen, actor, seconds);

    pen.setTransform(density, 0, 0, density, 0, 0);
    if (this.client.state !== "connected") {
      pen.fillStyle = "#1d1a3560";
      pen.fillRect(0, 0, size.x, size.y);
    }
    const labels = actors.map((actor) => {
      const feet = camera.toCanvas(project(actor.position));
      return { actor, feet, headY: feet.y - CHARACTER_HEIGHT * camera.scale, mine: actor === me };
    });
    drawLabels(pen, labels, size, nowMs);
  }
}

function penOf(canvas: HTMLCanvasElement): Pen {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}
