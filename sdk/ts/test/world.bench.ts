// How long a click takes to find its route. Run: node --import tsx test/world.bench.ts

import { GridMap } from "../src/world/grid/map.js";
import { packMap } from "./rig/maps.js";
import { seeded } from "./rig/seeded.js";

const random = seeded(1);
const dice = Array.from({ length: 2 ** 18 }, random);
const hashed = (x: number, y: number) => dice[x * 256 + y] ?? 0;
const terrains: Record<string, (x: number, y: number) => boolean> = {
  "blocks of 8 cells, 20%": (x, y) => hashed(x >> 3, y >> 3) < 0.2,
  "rooms of 32 cells": (x, y) => (x % 32 === 0 && (y % 32) >> 1 !== Math.floor(hashed(x >> 5, y >> 5) * 16)) || (y % 32 === 0 && (x % 32) >> 1 !== Math.floor(hashed(64 + (y >> 5), x >> 5) * 16)),
  "single cells, 20%": () => random() < 0.2,
};

/** CPU time in ms, the garbage collector's included. */
function timed(run: () => unknown): number {
  const start = process.cpuUsage();
  run();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

const rows = [];
for (const side of [512, 1024]) {
  for (const [terrain, blocked] of Object.entries(terrains)) {
    const packed = packMap(side, side, blocked);
    const unpack = timed(() => GridMap.unpack(packed));
    const map = GridMap.unpack(packed);
    const clicks = (reach: number) => {
      const times: number[] = [];
      while (times.length < 300) {
        const from = { x: random() * side, y: random() * side };
        const around = (middle: number) => (reach < side ? middle + (random() * 2 - 1) * reach : random() * side);
        const to = { x: around(from.x), y: around(from.y) };
        if (map.open(from.x, from.y) && map.open(to.x, to.y)) times.push(timed(() => map.route(from, to)));
      }
      times.sort((a, b) => a - b);
      return [150, 296].map((i) => times[i]?.toFixed(2)).join(" / ");
    };
    const anywhere = clicks(side);
    const door = timed(() => {
      const changed = map.changed([0], []);
      for (let i = 0; i < 20; i++) changed.route({ x: 20 + i, y: 20 }, { x: 70 + i, y: 70 });
    });
    rows.push({ side, terrain, "within 48, p50 / p99": clicks(48), anywhere, "door and 20 clicks": door.toFixed(1), unpack: unpack.toFixed(1) });
  }
}
console.table(rows);
