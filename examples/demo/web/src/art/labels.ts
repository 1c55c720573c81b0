// Names and speech are drawn in CSS pixels, so that they stay readable at any zoom.

import { overlap, within, type Box, type XY } from "../geometry.js";
import { box, polygon, type Pen } from "./shapes.js";

const FACE = "system-ui, sans-serif";
const BUBBLE_WIDTH = 170;
const LINE_HEIGHT = 17;
const MAX_LINES = 4;

const TAGS = {
  own: { paper: "#ffc875", ink: "#2b2140" },
  person: { paper: "#7fdcc0", ink: "#2b2140" },
  away: { paper: "#2b214090", ink: "#fff" },
  bot: { paper: "#2b214090", ink: "#fff" },
  monster: { paper: "#8f2438d0", ink: "#fff" },
};

export interface Label {
  feet: XY;
  headY: number;
  tag: { text: string; style: keyof typeof TAGS } | undefined;
  speech: { text: string; atMs: number } | undefined;
}

/** `labels` run from the back to the front. */
export function drawLabels(pen: Pen, labels: Label[], size: XY, nowMs: number): void {
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.font = `600 11px ${FACE}`;
  drawTags(pen, labels);
  pen.font = `13px ${FACE}`;
  const taken: Box[] = [];
  for (const label of [...labels].reverse()) {
    if (within({ x: 0, y: 0, width: size.x, height: size.y }, label.feet.x, label.headY)) drawSpeech(pen, label, size, nowMs, taken);
  }
}

/** People's names always show, the visitor's on top. Any other gives way. */
function drawTags(pen: Pen, labels: Label[]): void {
  const tags = labels.flatMap(({ tag, feet }) => {
    if (!tag) return [];
    const width = Math.min(pen.measureText(tag.text).width, BUBBLE_WIDTH) + 14;
    return { ...tag, yields: tag.style === "bot" || tag.style === "monster", x: feet.x - width / 2, y: feet.y + 7, width, height: 17 };
  });
  const taken = tags.filter((tag) => !tag.yields);
  for (const tag of tags.sort((a, b) => Number(a.style === "own") - Number(b.style === "own"))) {
    const { style, text, x, y, width, height } = tag;
    if (tag.yields && taken.some((other) => overlap(tag, other))) continue;
    taken.push(tag);
    box(pen, TAGS[style].paper, x, y, width, height, height / 2);
    pen.fillStyle = TAGS[style].ink;
    pen.fillText(text, x + width / 2, y + 9, BUBBLE_WIDTH);
  }
}

function drawSpeech(pen: Pen, { speech, feet, headY }: Label, size: XY, nowMs: number, taken: Box[]): void {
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
