import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { shortestPath } from "../src/world/grid/finder.js";
import { Lines } from "../src/world/grid/lines.js";
import { GridMap } from "../src/world/grid/map.js";
import type { Place } from "../src/world/index.js";
import { item } from "../src/world/lists.js";
import { span } from "../src/world/motion/space.js";
import { packMap, parseMap } from "./rig/maps.js";

const folder = new URL("../../../../shared/data/maps/", import.meta.url);
const lengthOf = (path: Place[]) => path.slice(1).reduce((sum, next, i) => sum + span(item(path, i), next), 0);

function linesOf(map: GridMap): [Lines, Lines] {
  const rows = new Lines(map.height, map.width);
  const columns = new Lines(map.width, map.height);
  for (let y = 0; y < map.height; y++) {
    for (let x = 0; x < map.width; x++) {
      rows.set(y, x, map.open(x, y));
      columns.set(x, y, map.open(x, y));
    }
  }
  return [rows, columns];
}

test("published queries get their optimum, and routes are walkable and no longer", { skip: !existsSync(folder) && "no ../shared/data" }, (t) => {
  let count = 0;
  for (const name of readdirSync(folder).filter((file) => file.endsWith(".scen"))) {
    const map = parseMap(readFileSync(new URL(name.slice(0, -5), folder), "utf8"));
    const lines = linesOf(map);
    for (const query of readFileSync(new URL(name, folder), "utf8").trim().split("\n").slice(1)) {
      const [ax = 0, ay = 0, bx = 0, by = 0, optimum = 0] = query.split(/\s+/).slice(4).map(Number);
      const route = map.route({ x: ax + 0.5, y: ay + 0.5 }, { x: bx + 0.5, y: by + 0.5 });
      assert.equal(route === undefined, optimum < 0, query);
      if (!route) continue;
      assert.ok(Math.abs(lengthOf(shortestPath(...lines, { x: ax, y: ay }, { x: bx, y: by }) ?? []) - optimum) < 0.01, query);
      assert.ok(lengthOf(route) < optimum + 0.01 && route.slice(1).every((next, i) => map.clear(item(route, i), next)), query);
      count++;
    }
  }
  assert.ok(count > 0);
  t.diagnostic(`${count} queries`);
});

test("a door makes a new map, whose routes know of it, and leaves the old one alone", () => {
  const open = GridMap.unpack(packMap(5, 3, (x, y) => x === 2 && y > 0));
  const ends = [{ x: 0.5, y: 2.5 }, { x: 4.5, y: 2.5 }] as const;
  const route = open.route(...ends);
  const closed = open.changed([2, 5, 3 * 4096], []);
  assert.ok(route);
  assert.deepEqual([closed.route(...ends), open.route(...ends), closed.changed([], [2]).route(...ends)], [undefined, route, route]);
});

test("what is off the map, or no number, is blocked", () => {
  const map = GridMap.unpack(packMap(2, 2, () => false));
  for (const x of [-1e-9, 2, 2 ** 32, NaN, Infinity]) {
    assert.deepEqual([map.open(x, 0), map.clear({ x: 0, y: 0 }, { x, y: 0 }), map.route({ x: 0, y: x }, { x: 0, y: 0 })], [false, false, undefined]);
  }
});
