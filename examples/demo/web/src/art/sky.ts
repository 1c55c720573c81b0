import { STREET_Y, type Box } from "./layout.js";
import { noise } from "./noise.js";
import { box, fade, glow, oval, polygon, type Pen } from "./shapes.js";

export function drawSky(pen: Pen, { x, y, width }: Box): void {
  box(pen, fade(pen, -520, -190, "#252459", "#4c3f86", "#a5639b", "#f7a98b"), x, y, width, STREET_Y - y);
  for (let i = 0; i < (width * -y) / 4500; i++) {
    const height = noise(i, 1) ** 1.4;
    const brightness = ((1 - height) * (0.4 + noise(i, 2) * 0.6)).toFixed(2);
    oval(pen, `rgb(255 248 230 / ${brightness})`, x + noise(i, 0) * width, y + height * (-280 - y), 0.7 + noise(i, 3));
  }
  glow(pen, 0.4, 770, -352, 75);
  oval(pen, "#fff3d6", 770, -352, 21);
  oval(pen, "#efdbb8", 763, -357, 4.5);
  oval(pen, "#efdbb8", 777, -344, 3);

  for (let i = Math.floor(x / 330) - 1; i * 330 < x + width; i++) {
    const [left, top] = [i * 330 + noise(i, 4) * 110, -345 + noise(i, 5) * 50];
    box(pen, "#ffc4b824", left, top, 150, 14, 7);
    box(pen, "#ffc4b824", left + 45, top - 10, 75, 10, [8, 8, 0, 0]);
  }
  for (const [paint, level, phase] of [["#8a5f9690", -252, 0], ["#66508c", -218, 2]] as const) {
    const ridge: [number, number][] = [];
    for (let at = x; at < x + width + 12; at += 12) ridge.push([at, level + Math.sin(at / 150 + phase) * 20 + Math.sin(at / 57 + phase) * 6]);
    polygon(pen, paint, [x, STREET_Y], ...ridge, [x + width + 12, STREET_Y]);
  }
}
