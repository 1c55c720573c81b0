import { STREET_Y, type Box, type Layout } from "./layout.js";
import { noise, pick } from "./noise.js";
import { box, fade, glow, line, oval, polygon, TURN, type Pen } from "./shapes.js";

/** The widths of a house and of the clock tower. */
export const HOUSE = 138;
export const TOWER = 112;
const CLOCK_Y = STREET_Y - 212;
const LIT = "#ffdb8e";
const TRIM = "#f6e4d6";
const SHADE = "#2a1d4a30";

const SHOPS = [
  { sign: "BAKERY", wall: "#e0a070", awning: "#c8504f", roof: "#74405c" },
  { sign: "BOOKS", wall: "#7c93bd", awning: "#3e5c96", roof: "#453c6b" },
  { sign: "FLOWERS", wall: "#d98b9b", awning: "#4d9482", roof: "#5c3c66" },
  { sign: "CAFÉ", wall: "#7fb0a4", awning: "#d9763f", roof: "#3f4a6e" },
  { sign: "GELATO", wall: "#e6bd83", awning: "#d4648c", roof: "#8a4a55" },
  { sign: "TOYS", wall: "#a58bc0", awning: "#dba03d", roof: "#4b3a6e" },
  { sign: "TEA", wall: "#cf8572", awning: "#5f8d5a", roof: "#5a3a5c" },
  { sign: "MUSIC", wall: "#88a6b8", awning: "#8a55a0", roof: "#453c6b" },
] as const;

export function drawHouses(pen: Pen, { width }: Layout, range: Box): void {
  const centre = width / 2;
  const at = (x: number, draw: () => void) => {
    pen.save();
    pen.translate(x, STREET_Y);
    draw();
    pen.restore();
  };
  for (let i = Math.ceil(range.width / 2 / HOUSE); i >= 0; i--) {
    const offset = TOWER / 2 + (i + 0.5) * HOUSE;
    at(centre - offset, () => drawHouse(pen, 2 * i));
    at(centre + offset, () => drawHouse(pen, 2 * i + 1));
  }
  at(centre, () => drawTower(pen));
}

function drawHouse(pen: Pen, n: number): void {
  const { sign, wall, awning, roof } = SHOPS[n % SHOPS.length] ?? SHOPS[0];
  const floors = pick([1, 2, 2, 1, 1, 2, 2, 1], (n % 8) / 8);
  const top = -114 - floors * 44 - noise(n, 0) * 14;
  const half = HOUSE / 2;
  box(pen, roof, 30, top - 50, 15, 44);
  box(pen, wall, -half, top, HOUSE, -top);
  if (n % 3 === 0) {
    polygon(pen, wall, [-half, top + 1], [0, top - 52], [half, top + 1]);
    line(pen, roof, 10, [-half, top], [0, top - 53], [half, top]);
    oval(pen, TRIM, 0, top - 18, 10);
    oval(pen, LIT, 0, top - 18, 7);
  } else {
    polygon(pen, roof, [-half - 4, top], [-half + 14, top - 38], [half - 14, top - 38], [half + 4, top]);
    for (let row = 1; row < 4; row++) line(pen, "#ffffff16", 1.5, [-half + row * 4.5, top - row * 9.5], [half - row * 4.5, top - row * 9.5]);
    box(pen, SHADE, -half, top, HOUSE, 6);
  }
  box(pen, fade(pen, top, 0, "#2a1d4a00", "#2a1d4a48"), -half, top, HOUSE, -top);
  box(pen, SHADE, half - 4, top, 4, -top);
  for (let floor = 0; floor < floors; floor++) {
    for (const column of [-1, 0, 1]) drawWindow(pen, column * 40, -147 - floor * 44, noise(n, 10 + floor * 3 + column));
  }
  drawShop(pen, sign, awning, roof);
}

function drawWindow(pen: Pen, x: number, y: number, chance: number): void {
  const lit = chance < 0.62;
  if (lit) glow(pen, 0.4, x, y + 14, 32);
  box(pen, TRIM, x - 11, y, 22, 30, [10, 10, 1, 1]);
  box(pen, lit ? LIT : "#4a4577", x - 8.5, y + 2.5, 17, 25, [8, 8, 0, 0]);
  line(pen, "#8a5a5a70", 1.3, [x, y + 3], [x, y + 27]);
  line(pen, "#8a5a5a70", 1.3, [x - 8, y + 14], [x + 8, y + 14]);
  if (chance > 0.3) return;
  for (let i = -2; i <= 2; i++) oval(pen, i % 2 ? "#f2708a" : "#4f8f6c", x + i * 5, y + 27, 3.6);
  box(pen, "#7b4a48", x - 13, y + 28, 26, 5, 1);
}

function drawShop(pen: Pen, sign: string, awning: string, wood: string): void {
  glow(pen, 0.45, -10, 16, 95, 42);
  box(pen, wood, -58, -62, 116, 62);
  box(pen, fade(pen, -56, -12, "#ffc06e", "#ffe9b0"), -52, -56, 70, 43, 2);
  for (let i = 0; i < 6; i++) box(pen, i % 2 ? `${awning}b0` : `${wood}80`, -48 + i * 11, -21 - (i % 3) * 3, 8, 8 + (i % 3) * 3, [4, 4, 0, 0]);
  box(pen, awning, 25, -56, 27, 56);
  box(pen, LIT, 30, -50, 17, 24, 2);
  oval(pen, LIT, 30, -20, 1.6);
  for (let i = 0; i < 9; i++) box(pen, i % 2 ? TRIM : awning, -63 + i * 14, -74, 14, 25, [0, 0, 7, 7]);
  box(pen, SHADE, -63, -74, 126, 9);
  box(pen, wood, -38, -94, 76, 17, 4);
  pen.font = "bold 11px Georgia, serif";
  pen.textAlign = "center";
  pen.fillStyle = "#ffe9bd";
  pen.fillText(sign, 0, -81.5);
}

function drawTower(pen: Pen): void {
  const half = TOWER / 2;
  const clock = CLOCK_Y - STREET_Y;
  box(pen, fade(pen, -260, 0, "#e8c6ae", "#ad8a96"), -half, -258, TOWER, 258);
  for (let i = 0; i < 26; i++) box(pen, "#6a4a6a1c", -half + 4 + noise(i, 7) * (TOWER - 26), -250 + i * 9.4, 17, 6, 1);
  box(pen, SHADE, half - 7, -258, 7, 258);
  for (const y of [-262, -168, -100]) box(pen, TRIM, -half - 4, y, TOWER + 8, 7, 2);
  polygon(pen, "#4f8a8b", [-half - 8, -261], [-20, -292], [0, -338], [20, -292], [half + 8, -261]);
  polygon(pen, SHADE, [0, -261], [0, -338], [20, -292], [half + 8, -261]);
  line(pen, LIT, 2, [0, -336], [0, -356]);
  polygon(pen, "#ff8f80", [1, -356], [20, -351], [1, -346]);
  glow(pen, 0.55, 0, clock, 70);
  oval(pen, "#5a4468", 0, clock, 34);
  oval(pen, "#fff2cf", 0, clock, 30);
  for (let hour = 0; hour < 12; hour++) {
    oval(pen, "#5a4468", Math.sin((hour / 12) * TURN) * 25, clock + Math.cos((hour / 12) * TURN) * 25, hour % 3 ? 1 : 2);
  }
  for (const x of [-20, 20]) drawWindow(pen, x, -146, 0.5);
  box(pen, TRIM, -31, -80, 62, 80, [31, 31, 0, 0]);
  box(pen, "#6b4256", -25, -74, 50, 74, [25, 25, 0, 0]);
  line(pen, "#472b45", 2, [0, -73], [0, -1]);
  for (const x of [-6, 6]) oval(pen, LIT, x, -32, 2);
}

/** The tower shows the server's clock, so its hands move together in every tab. */
export function drawClockHands(pen: Pen, { width }: Layout, time: Date): void {
  const hand = (turns: number, length: number, thickness: number, paint: string) => {
    line(pen, paint, thickness, [width / 2, CLOCK_Y], [width / 2 + Math.sin(turns * TURN) * length, CLOCK_Y - Math.cos(turns * TURN) * length]);
  };
  hand((time.getHours() + time.getMinutes() / 60) / 12, 14, 3.5, "#43335a");
  hand(time.getMinutes() / 60, 21, 2.5, "#43335a");
  hand(time.getSeconds() / 60, 23, 1, "#d9534f");
}
