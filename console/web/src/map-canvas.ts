import { color, h } from "./dom.js";

export interface Entity {
  id: string;
  x: number;
  y: number;
  user?: string;
  away?: boolean;
  busy?: boolean;
}

export interface Terrain {
  hash: string;
  width: number;
  height: number;
  open?: string;
}

export interface World {
  node: number;
  terrain: Terrain;
  blocked: [number, number][];
  opened: [number, number][];
  entities: Entity[];
  total: number;
}

export function sortOf(e: Entity): "other" | "away" | "busy" | "player" {
  if (e.user === undefined) return "other";
  if (e.away) return "away";
  return e.busy ? "busy" : "player";
}

/** One pixel a cell, and clear where the cell is blocked. */
function paintGround({ width, height, open = "" }: Terrain): HTMLCanvasElement {
  const bits = atob(open);
  const image = new ImageData(width, height);
  const rgb = parseInt(color("ground").slice(1), 16);
  const pixels = new DataView(image.data.buffer);
  for (let i = 0; i < width * height; i++) {
    if ((bits.charCodeAt(i >> 3) >> (i & 7)) & 1) pixels.setUint32(4 * i, rgb * 256 + 255);
  }
  const canvas = h("canvas", { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** Draws a world, and pans and zooms by pointer and keyboard. */
export class MapCanvas {
  readonly element = h("canvas", { className: "map", tabIndex: 0, role: "img", ariaLabel: "The map. Arrow keys pan, plus and minus zoom, and 0 shows all." });
  /** The hash of the terrain that it has. */
  hash = "";
  marked: (e: Entity) => boolean = () => false;
  private ground?: HTMLCanvasElement;
  private world?: World;
  /** The point in the middle, and pixels per cell. Without one, everything is shown. */
  private camera?: { x: number; y: number; scale: number };

  constructor(onPick: (e: Entity | undefined) => void) {
    const canvas = this.element;
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      dragged += Math.hypot(movementX, movementY);
      this.move(-movementX, -movementY, 1);
    };
    canvas.onclick = (event) => {
      if (dragged < 4) onPick(this.at(event.offsetX, event.offsetY));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const zoom = event.deltaY < 0 ? 1.25 : 0.8;
      this.move((event.offsetX - canvas.clientWidth / 2) * (1 - 1 / zoom), (event.offsetY - canvas.clientHeight / 2) * (1 - 1 / zoom), zoom);
    };
    canvas.onkeydown = (event) => {
      const moves: Record<string, [number, number, number] | undefined> = {
        ArrowLeft: [-60, 0, 1],
        ArrowRight: [60, 0, 1],
        ArrowUp: [0, -60, 1],
        ArrowDown: [0, 60, 1],
        "+": [0, 0, 1.25],
        "=": [0, 0, 1.25],
        "-": [0, 0, 0.8],
      };
      const move = moves[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || (!move && event.key !== "0")) return;
      event.preventDefault();
      if (move) this.move(...move);
      else this.fit();
    };
  }

  fit(): void {
    this.camera = undefined;
    this.draw();
  }

  show(world: World | undefined): void {
    if (world && world.terrain.hash !== this.hash) {
      this.hash = world.terrain.hash;
      this.ground = world.terrain.open ? paintGround(world.terrain) : undefined;
    }
    this.world = world;
    this.draw();
  }

  private view(): { x: number; y: number; scale: number } {
    if (this.camera) return this.camera;
    const corners = this.ground ? [{ x: 0, y: 0 }, { x: this.ground.width, y: this.ground.height }] : (this.world?.entities ?? []);
    const [x, y] = (["x", "y"] as const).map((axis) => {
      const values = corners.map((corner) => corner[axis]);
      const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 0];
      return { middle: (low + high) / 2, size: Math.max(high - low, 8) * 1.04 };
    });
    if (!x || !y) return { x: 0, y: 0, scale: 1 };
    return { x: x.middle, y: y.middle, scale: Math.min(this.element.clientWidth / x.size, this.element.clientHeight / y.size) };
  }

  private move(dx: number, dy: number, zoom: number): void {
    const { x, y, scale } = this.view();
    this.camera = { x: x + dx / scale, y: y + dy / scale, scale: Math.min(128, Math.max(0.05, scale * zoom)) };
    this.draw();
  }

  private at(px: number, py: number): Entity | undefined {
    const { x, y, scale } = this.view();
    const away = (e: Entity) => Math.hypot((e.x - x) * scale + this.element.clientWidth / 2 - px, (e.y - y) * scale + this.element.clientHeight / 2 - py);
    return this.world?.entities.filter((e) => away(e) < Math.max(12, scale)).sort((a, b) => away(a) - away(b))[0];
  }

  draw(): void {
    const canvas = this.element;
    const g = canvas.getContext("2d");
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    if (!g || !this.world) return;
    const { x, y, scale } = this.view();
    const zoom = scale * devicePixelRatio;
    g.setTransform(zoom, 0, 0, zoom, canvas.width / 2 - x * zoom, canvas.height / 2 - y * zoom);
    g.imageSmoothingEnabled = zoom < 1;
    if (this.ground) g.drawImage(this.ground, 0, 0);
    g.fillStyle = color("ground");
    for (const [cx, cy] of this.world.opened) g.fillRect(cx, cy, 1, 1);
    for (const [cx, cy] of this.world.blocked) g.clearRect(cx, cy, 1, 1);
    const radius = Math.max(0.35, 2.5 / scale);
    const circles = (entities: Entity[], r: number) => {
      g.beginPath();
      for (const e of entities) {
        g.moveTo(e.x + r, e.y);
        g.arc(e.x, e.y, r, 0, 2 * Math.PI);
      }
    };
    for (const sort of ["other", "away", "busy", "player"]) {
      circles(this.world.entities.filter((e) => sortOf(e) === sort), sort === "other" ? radius * 0.8 : radius);
      g.fillStyle = color(sort);
      g.fill();
    }
    circles(this.world.entities.filter(this.marked), radius + 5 / scale);
    g.strokeStyle = color("text");
    g.lineWidth = 2 / scale;
    g.stroke();
  }
}
