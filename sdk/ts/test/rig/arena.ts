import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { buildGoServer } from "./go-server.js";

export interface Order {
  kind: "sum" | "live" | "newer" | "fight";
  ticks: number;
  players: string[];
  spectators?: string[];
  /** Go clients, in the places after the players'. */
  bots?: number;
  padding?: number;
}

export interface Verdict {
  ending: string;
  hash: string;
  bots: string[] | null;
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Starts ../arena, which serves a game as game.wasm, and a page with it as `readers` and battle-page.ts as `battle`. */
export async function startArena(goPackage: string) {
  const folder = mkdtempSync(join(tmpdir(), "evenstep-arena-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const [module, readers] = [join(folder, "game.wasm"), join(folder, "readers.ts")];
  execFileSync("go", ["run", "./cmd/evenstep", "build", goPackage, "-o", module, "--ts", readers], { cwd: path("../../../..") });
  for (const [globalName, entry] of Object.entries({ readers, battle: path("battle-page.ts") })) {
    buildSync({ entryPoints: [entry], bundle: true, globalName, outfile: join(folder, `${globalName}.js`), conditions: ["evenstep-source"] });
  }
  writeFileSync(join(folder, "index.html"), '<!doctype html><script src="readers.js"></script><script src="battle.js"></script>');
  const server = await buildGoServer("arena", folder)();
  const host = async (order: Order, signal: AbortSignal | null = null) => {
    const response = await fetch(`http://${server.address}/match`, { method: "POST", body: JSON.stringify(order), signal });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Verdict;
  };
  return { ...server, module, readers, host };
}
