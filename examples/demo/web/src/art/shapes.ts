export type Pen = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;
type Paint = string | CanvasGradient;

export const TURN = Math.PI * 2;
export const DARK = "#332b4a";
export const SHADOW = "#23284540";

export function box(pen: Pen, paint: Paint, x: number, y: number, width: number, height: number, radii: number | number[] = 0): void {
  pen.fillStyle = paint;
  pen.beginPath();
  pen.roundRect(x, y, width, height, radii);
  pen.fill();
}

export function oval(pen: Pen, paint: Paint, x: number, y: number, rx: number, ry = rx): void {
  pen.fillStyle = paint;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, TURN);
  pen.fill();
}

export function ring(pen: Pen, paint: Paint, width: number, x: number, y: number, rx: number, ry: number): void {
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, TURN);
  stroke(pen, paint, width);
}

export function polygon(pen: Pen, paint: Paint, ...points: [number, number][]): void {
  pen.fillStyle = paint;
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.fill();
}

export function line(pen: Pen, paint: Paint, width: number, ...points: [number, number][]): void {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  stroke(pen, paint, width);
}

export function stroke(pen: Pen, paint: Paint, width: number): void {
  pen.strokeStyle = paint;
  pen.lineWidth = width;
  pen.lineCap = pen.lineJoin = "round";
  pen.stroke();
}

/** Evenly spaced colours from one height to another. */
export function fade(pen: Pen, top: number, bottom: number, ...colours: string[]): CanvasGradient {
  const gradient = pen.createLinearGradient(0, top, 0, bottom);
  colours.forEach((colour, i) => gradient.addColorStop(i / (colours.length - 1), colour));
  return gradient;
}

/** Lamplight. */
export function glow(pen: Pen, strength: number, x: number, y: number, rx: number, ry = rx): void {
  pen.save();
  pen.translate(x, y);
  pen.scale(rx, ry);
  const gradient = pen.createRadialGradient(0, 0, 0, 0, 0, 1);
  gradient.addColorStop(0, `rgb(255 214 140 / ${strength})`);
  gradient.addColorStop(0.45, `rgb(255 200 130 / ${strength * 0.4})`);
  gradient.addColorStop(1, "rgb(255 190 120 / 0)");
  oval(pen, gradient, 0, 0, 1);
  pen.restore();
}
