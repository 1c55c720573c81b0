import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { buildGoServer } from "./go-server.js";

export interface Order {
  kind: "sum" | "live" | "newer" | "fight" | "recorded" | "updated";
  /** 0 plays until `abort`. */
  ticks: number;
  players: string[];
  spectators?: string[];
  /** Go clients, in the places after the players'. */
  bots?: number;
  padding?: number;
}

export interface Verdict {
  ending: string;
  version: string;
  hash: string;
  bots: string[] | null;
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Runs the command from the checkout's root. */
export const evenstep = (...args: string[]) => promisify(execFile)("go", ["run", "./cmd/evenstep", ...args], { cwd: path("../../../..") });

/** Starts ../arena, which serves a game as game.wasm, and a page with it as `readers` and battle-page.ts as `battle`. */
export async function startArena(goPackage: string) {
  const folder = mkdtempSync(join(tmpdir(), "evenstep-arena-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const [module, readers] = [join(folder, "game.wasm"), join(folder, "readers.ts")];
  await evenstep("build", goPackage, "-o", module, "--ts-out", readers);
  for (const [globalName, entry] of Object.entries({ readers, battle: path("battle-page.ts") })) {
    buildSync({ entryPoints: [entry], bundle: true, globalName, outfile: join(folder, `${globalName}.js`), conditions: ["evenstep-source"] });
  }
  writeFileSync(join(folder, "index.html"), '<!doctype html><script src="readers.js"></script><script src="battle.js"></script>');
  const server = await buildGoServer("arena", folder)();
  const ask = async (route: string, init: RequestInit = {}) => {
    const response = await fetch(`http://${server.address}/${route}`, init);
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  };
  const host = async (order: Order, signal: AbortSignal | null = null) =>
    JSON.parse(await ask("match", { method: "POST", body: JSON.stringify(order), signal })) as Verdict;
  const abort = (firstPlayer: string) => ask(`abort/${encodeURIComponent(firstPlayer)}`, { method: "POST" });
  return { ...server, folder, module, readers, ask, host, abort };
}
