import { SLANT, STREET_Y, type Box, type Layout } from "./layout.js";
import { noise } from "./noise.js";
import { box, fade, glow, oval, TURN, type Pen } from "./shapes.js";

const COURSE = 27;

/** Cobbles in rings around the fountain. */
export function drawPaving(pen: Pen, { fountain, width, depth }: Layout, range: Box): void {
  const bottom = range.y + range.height;
  pen.save();
  box(pen, "#b58f92", range.x, STREET_Y, range.width, bottom - STREET_Y);
  pen.clip();
  pen.translate(fountain.x, fountain.y);
  pen.scale(1, SLANT);
  pen.lineCap = "butt";
  pen.lineWidth = COURSE - 2.5;
  const reach = Math.hypot(width / 2 + 100, depth / SLANT / 2 + 100);
  for (let course = 0, radius = fountain.radius; radius < reach; course++, radius += COURSE) {
    const stones = Math.round((radius * TURN) / 40);
    const inlay = course === 1 || course === 7;
    for (let i = 0; i < stones; i++) {
      const from = ((i + noise(course, -1)) / stones) * TURN;
      const shade = noise(course, i);
      pen.strokeStyle = inlay ? `hsl(${8 + shade * 8} 40% ${61 + shade * 4}%)` : `hsl(${14 + shade * 12} 35% ${69 + shade * 4.5}%)`;
      pen.beginPath();
      pen.arc(0, 0, radius, from, from + TURN / stones - 2.5 / radius);
      pen.stroke();
    }
  }
  pen.restore();

  box(pen, fade(pen, STREET_Y, bottom, "#4a327060", "#4a327018", "#4a327010", "#4a327048"), range.x, STREET_Y, range.width, bottom - STREET_Y);
  glow(pen, 0.4, fountain.x, fountain.y, 420, 240);
  oval(pen, "#3a245038", fountain.x + 4, fountain.y + 5, fountain.radius + 8, fountain.radius * SLANT + 5);
  box(pen, "#86708f", range.x, STREET_Y, range.width, 21);
  box(pen, "#b9a0ac", range.x, STREET_Y, range.width, 16);
}
