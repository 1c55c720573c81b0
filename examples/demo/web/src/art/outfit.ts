import { noise, pick } from "./noise.js";

const known = new Map<number, Outfit>();

/** A character's colours and style, from the seed that the server gave it. */
export function outfit(look: number): Outfit {
  const found = known.get(look) ?? tailor(look);
  known.set(look, found);
  return found;
}

function tailor(look: number) {
  const hue = Math.floor(noise(look, 0) * 12) * 30;
  return {
    hue,
    coat: `hsl(${hue} 62% 56%)`,
    sleeve: `hsl(${hue} 44% 45%)`,
    accent: `hsl(${hue + 150} 70% 68%)`,
    /** For the name, on a dark panel. */
    ink: `hsl(${hue} 80% 79%)`,
    skin: pick(["#ffdcc2", "#f6c6a0", "#e0a377", "#bd7e55", "#93603f"], noise(look, 1)),
    hair: pick(["#2e2333", "#4b2f2a", "#7d4527", "#c8642f", "#e9b95c", "#dcd8e6"], noise(look, 2)),
    style: pick(["short", "long", "bun", "bunches", "beanie", "hat"] as const, noise(look, 3)),
  };
}

export type Outfit = ReturnType<typeof tailor>;
