// Each is painted with the origin between its feet.

import { box, DARK, line, oval, polygon, stroke, TURN, type Pen } from "./shapes.js";
import type { Stance } from "./stance.js";

export function paintSlime(pen: Pen, { heading, stride, pace }: Stance, look: number): void {
  const hue = 170 + (look % 3) * 75;
  const hop = Math.max(0, Math.sin(stride)) * 11 * pace;
  const squash = 1 - Math.sin(stride) * (0.05 + 0.1 * pace);
  pen.save();
  pen.translate(0, 2 - hop);
  pen.scale(squash, 1 / squash);
  box(pen, `hsl(${hue} 55% 36%)`, -21, -32, 42, 33, [21, 21, 11, 11]);
  box(pen, `hsl(${hue} 72% 60%)`, -19.5, -30.5, 39, 28, [20, 20, 10, 10]);
  oval(pen, `hsl(${hue} 80% 72%)`, -2, -20, 13, 9);
  oval(pen, "#ffffffd0", -9, -24, 4, 2.6);
  if (heading.y > -0.6) {
    for (const side of [-1, 1]) {
      oval(pen, DARK, heading.x * 7 + side * 6.5, -15, 2.6, 3.8);
      oval(pen, "#fff", heading.x * 7 + side * 6.5 - 0.7, -16.5, 1);
    }
    pen.beginPath();
    pen.arc(heading.x * 7, -11, 3, TURN * 0.05, TURN * 0.45);
    stroke(pen, DARK, 1.3);
  }
  pen.restore();
}

export function paintWolf(pen: Pen, { heading, stride, pace }: Stance): void {
  const [fur, dark, pale] = ["#7c84a3", "#515673", "#e3e4ef"];
  pen.save();
  pen.scale(heading.x < -0.01 ? -1 : 1, 1);
  [-12, 15, -17, 10].forEach((x, leg) => {
    const phase = stride + leg * 1.9;
    line(pen, leg < 2 ? dark : fur, 5.5, [x, -17], [x + Math.sin(phase) * 8 * pace, -2 - Math.max(0, Math.cos(phase)) * 4 * pace]);
  });
  pen.translate(0, Math.sin(stride) * (0.6 + 1.4 * pace));
  const wag = Math.sin(stride) * 3;
  line(pen, dark, 9, [-20, -25], [-29, -27 + wag / 2], [-35, -33 + wag]);
  oval(pen, pale, -36, -34 + wag, 4.5);
  box(pen, fur, -23, -32, 44, 20, 10);
  polygon(pen, dark, [-18, -31], [-9, -35], [-6, -32], [1, -37], [4, -33], [11, -39], [14, -26], [-8, -26]);
  oval(pen, pale, 15, -21, 8, 9);
  pen.translate(20, -33 + heading.y * 3);
  polygon(pen, dark, [-10, -3], [-9, -20], [0, -8]);
  polygon(pen, fur, [-2, -7], [4, -21], [9, -4]);
  oval(pen, fur, 0, 0, 11.5, 10);
  box(pen, pale, 3, -1, 17, 9, [2, 5, 5, 5]);
  oval(pen, DARK, 19, 0.5, 2.8, 2.3);
  line(pen, DARK, 1, [8, 5], [17, 5]);
  oval(pen, "#ffd23c", 4.5, -3, 2.7, 2.1);
  oval(pen, DARK, 5.3, -3, 1, 1.8);
  line(pen, DARK, 1.6, [1, -6.5], [8, -4.5]);
  pen.restore();
}

/** `club` turns that arm about its shoulder, in radians. */
export function paintOgre(pen: Pen, { heading, stride, pace }: Stance, club = 0): void {
  const [skin, shade, hide] = ["#c98a5e", "#a66847", "#5d4038"];
  pen.save();
  pen.scale(heading.x < -0.01 ? -1 : 1, 1);
  for (const side of [-1, 1]) {
    const lift = Math.max(0, Math.cos(stride) * side) * 6 * pace;
    box(pen, shade, side * 12 - 8, -22 - lift, 16, 23, [6, 6, 5, 5]);
  }
  pen.rotate(Math.sin(stride) * 0.05 * pace);
  pen.translate(0, Math.sin(stride) * 0.9);
  const swing = Math.sin(stride) * 4 * pace;
  line(pen, shade, 14, [-22, -54], [-32, -40], [-31, -27 + swing]);
  oval(pen, skin, 0, -41, 27, 25);
  polygon(pen, hide, [-26, -29], [26, -29], [22, -13], [12, -17], [3, -9], [-8, -17], [-21, -12]);
  if (heading.y > -0.6) oval(pen, "#e0ab7e", 3, -39, 16, 11);
  line(pen, hide, 5, [-18, -58], [20, -29]);
  pen.save();
  pen.translate(22, -54);
  pen.rotate(club);
  pen.translate(-22, 54);
  line(pen, "#6b4630", 6, [32, -24 - swing], [39, -52 - swing]);
  line(pen, "#7f5537", 14, [39, -52 - swing], [42, -68 - swing]);
  for (const [x, y] of [[35, -62], [48, -64], [42, -72], [44, -54]] as const) oval(pen, "#d9d6dd", x, y - swing, 2.2);
  line(pen, shade, 14, [22, -54], [30, -42], [33, -31 - swing]);
  pen.restore();
  pen.translate(Math.abs(heading.x) * 4, -67);
  for (const side of [-1, 1]) polygon(pen, "#fff1d6", [side * 5, -10], [side * 17, -22], [side * 13, -5]);
  oval(pen, skin, 0, 0, 16, 14);
  if (heading.y > -0.6) {
    box(pen, shade, -12, 3, 26, 12, 6);
    for (const side of [-1, 1]) {
      oval(pen, "#fff1d6", 1 + side * 6, -2, 3, 2.4);
      oval(pen, DARK, 2 + side * 6, -2, 1.4);
      line(pen, DARK, 2.4, [1 + side * 10, -7], [1 + side * 2.5, -4]);
      polygon(pen, "#fff", [1 + side * 5, 8], [1 + side * 9, 0.5], [1 + side * 10, 8]);
    }
  }
  pen.restore();
}
