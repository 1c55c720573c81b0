import { drawGarden } from "./garden.js";
import { drawHouses } from "./houses.js";
import type { Box, Layout } from "./layout.js";
import { drawPaving } from "./paving.js";
import type { Pen } from "./shapes.js";
import { drawSky } from "./sky.js";

/** Everything that never moves and that nobody can walk behind. It is drawn once for each size of canvas. */
export function drawBackdrop(pen: Pen, layout: Layout, range: Box): void {
  drawSky(pen, range);
  drawPaving(pen, layout, range);
  drawHouses(pen, layout, range);
  drawGarden(pen, layout, range);
}
