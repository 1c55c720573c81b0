// Names and speech are drawn in CSS pixels, so that they stay readable at any zoom.

import type { Actor } from "../actor.js";
import type { XY } from "../walk.js";
import type { Box } from "./layout.js";
import { box, polygon, type Pen } from "./shapes.js";

const FACE = "system-ui, sans-serif";
const BUBBLE_WIDTH = 170;
const LINE_HEIGHT = 17;
const MAX_LINES = 4;

export interface Label {
  actor: Actor;
  feet: XY;
  headY: number;
  mine: boolean;
}

/** `labels` run from the back to the front. */
export function drawLabels(pen: Pen, labels: Label[], size: XY, nowMs: number): void {
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.font = `600 11px ${FACE}`;
  drawNames(pen, labels);
  pen.font = `13px ${FACE}`;
  const taken: Box[] = [];
  for (const label of [...labels].reverse()) {
    if (label.feet.x > 0 && label.feet.x < size.x) drawSpeech(pen, label, size, nowMs, taken);
  }
}

/** People's names always show, the visitor's on top. A bot's gives way to any other. */
function drawNames(pen: Pen, labels: Label[]): void {
  const rank = ({ mine, actor }: Label) => (mine ? 2 : actor.player.bot ? 1 : 0);
  const tags = [...labels].sort((a, b) => rank(a) - rank(b)).map(({ actor: { player }, feet, mine }) => {
    const text = player.away ? `${player.name} · away` : player.name;
    const width = Math.min(pen.measureText(text).width, BUBBLE_WIDTH) + 14;
    return { player, mine, text, x: feet.x - width / 2, y: feet.y + 9, width, height: 17 };
  });
  const taken = tags.filter((tag) => !tag.player.bot);
  for (const tag of tags) {
    const { player, mine, text, x, y, width, height } = tag;
    if (player.bot && taken.some((other) => overlap(tag, other))) continue;
    taken.push(tag);
    const faint = player.bot || player.away;
    box(pen, mine ? "#ffc875" : faint ? "#2b214090" : "#7fdcc0", x, y, width, height, height / 2);
    pen.fillStyle = faint ? "#fff" : "#2b2140";
    pen.fillText(text, x + width / 2, y + 9, BUBBLE_WIDTH);
  }
}

function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

function drawSpeech(pen: Pen, { actor: { speech }, feet, headY }: Label, size: XY, nowMs: number, taken: Box[]): void {
  if (!speech) return;
  const age = nowMs - speech.atMs;
  const shown = Math.min(1, age / 150, (4500 + speech.text.length * 40 - age) / 400);
  if (shown <= 0) return;
  const lines = wrap(pen, speech.text);
  const width = Math.min(BUBBLE_WIDTH, Math.max(14, ...lines.map((text) => pen.measureText(text).width))) + 22;
  const height = lines.length * LINE_HEIGHT + 13;
  const x = Math.max(4, Math.min(feet.x - width / 2, size.x - width - 4));
  let y = headY - height - 8 + (1 - shown) * 6;
  for (const other of taken) if (overlap({ x, y, width, height }, other)) y = other.y - height - 8;
  taken.push({ x, y, width, height });

  const tailX = Math.max(x + 16, Math.min(feet.x, x + width - 16));
  pen.globalAlpha = shown;
  box(pen, "#2b214030", x, y + 3, width, height, 13);
  box(pen, "#fffdf8", x, y, width, height, 13);
  polygon(pen, "#fffdf8", [tailX - 6, y + height - 1], [tailX + 6, y + height - 1], [tailX, y + height + 7]);
  pen.fillStyle = "#2b2140";
  lines.forEach((text, i) => pen.fillText(text, x + width / 2, y + 7 + (i + 0.5) * LINE_HEIGHT, BUBBLE_WIDTH));
  pen.globalAlpha = 1;
}

/** Breaks at spaces where it can, and anywhere in a word or script that has none. */
function wrap(pen: Pen, text: string): string[] {
  const fits = (candidate: string) => pen.measureText(candidate.trimEnd()).width <= BUBBLE_WIDTH;
  const lines: string[] = [];
  let current = "";
  for (const word of text.match(/\S+\s*/g) ?? []) {
    for (const piece of fits(word) ? [word] : Array.from(word)) {
      if (current && !fits(current + piece)) {
        if (lines.length === MAX_LINES - 1) return [...lines, `${current.trimEnd()}…`];
        lines.push(current.trimEnd());
        current = "";
      }
      current += piece;
    }
  }
  return [...lines, current];
}
