import { drift, noiseAt } from "../art/noise.js";
import { Feature, type Landmark, type TownSceneryRsp } from "../gen/town_evenstep.js";
import { within, type Box } from "../geometry.js";

export type Cover = "grass" | "paving" | "track" | "bridge" | "water" | "tree" | "house" | "rampart" | "ruin" | "crag";

const LETTERS: Record<string, Cover | undefined> = { G: "paving", S: "track", "@": "rampart", O: "house", T: "tree", W: "water" };

export interface Cells {
  width: number;
  height: number;
  open(x: number, y: number): boolean;
}

/** Says what is on each cell: from the scenery if the map has any, and otherwise from the grid alone. */
export class Plan {
  readonly landmarks: Landmark[];
  private readonly letters: string;

  constructor(
    readonly cells: Cells,
    scenery: TownSceneryRsp,
  ) {
    this.letters = scenery.letters;
    this.landmarks = scenery.landmarks;
  }

  at(x: number, y: number): Cover {
    const { width, height } = this.cells;
    if (x < 0 || y < 0 || x >= width || y >= height) return this.letters ? "tree" : "water";
    if (!this.letters) return this.guess(x, y);
    const cover = LETTERS[this.letters.charAt(y * width + x)] ?? "grass";
    if (cover === "water" && this.isIn(Feature.FOUNTAIN, x, y)) return "paving";
    if (cover === "track" && this.isIn(Feature.BRIDGE, x, y)) return "bridge";
    return cover === "rampart" && this.isIn(Feature.RUINS, x, y) ? "ruin" : cover;
  }

  isIn(feature: Feature, x: number, y: number): boolean {
    return this.landmarks.some((mark) => mark.feature === feature && within(mark, x, y));
  }

  /** Visits the cells of a box from the back to the front. */
  each(area: Box, visit: (cover: Cover, x: number, y: number) => void): void {
    for (let y = area.y; y < area.y + area.height; y++) for (let x = area.x; x < area.x + area.width; x++) visit(this.at(x, y), x, y);
  }

  /** How many of the eight cells around one pass a test. */
  count(x: number, y: number, test: (x: number, y: number) => boolean): number {
    let count = 0;
    for (let i = 0; i < 9; i++) if (i !== 4 && test(x + (i % 3) - 1, y + Math.floor(i / 3) - 1)) count++;
    return count;
  }

  private guess(x: number, y: number): Cover {
    const open = (atX: number, atY: number) => this.cells.open(atX, atY);
    if (open(x, y)) return drift(x, y, 6, 1) > 0.72 ? "track" : "grass";
    if (!(open(x - 1, y) && open(x + 1, y) && open(x, y - 1) && open(x, y + 1))) return "crag";
    return noiseAt(x, y, 2) < 0.7 ? "tree" : "ruin";
  }
}
