import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

const MODULE = "github.com/evenstep/evenstep";
const SUFFIX = process.platform === "win32" ? ".exe" : "";

/** The `evenstep` command, built from this checkout into a folder of its own. */
export class Command {
  private readonly folder = mkdtempSync(join(tmpdir(), "evenstep-demo-"));
  private readonly path = join(this.folder, `evenstep${SUFFIX}`);
  private readonly spectator = join(this.folder, `spectator${SUFFIX}`);

  /** With the fight's module beside it, as in a release, so that no test runs beside a compiler. */
  build(): void {
    execFileSync("go", ["build", "-o", this.path, `${MODULE}/cmd/evenstep`], { stdio: "inherit" });
    execFileSync(this.path, ["build", `${MODULE}/examples/demo/fight`, "-o", join(this.folder, "fight.wasm")]);
  }

  buildSpectator(): void {
    execFileSync("go", ["build", "-o", this.spectator, `${MODULE}/examples/demo/web/test/spectator`], { stdio: "inherit" });
  }

  /** Watches the live fight with a native Go client. Returns a function that gives each line that it prints. */
  spectate(t: TestContext, port: number): () => Promise<string> {
    const child = spawn(this.spectator, [`tcp://127.0.0.1:${port}`], { stdio: ["ignore", "pipe", "inherit"] });
    t.after(() => child.kill());
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async () => {
      const line = await lines.next();
      if (line.done) throw new Error("the spectator has stopped");
      return line.value;
    };
  }

  /** Writes a Moving AI map, and returns its path. */
  map(rows: string[]): string {
    const path = join(this.folder, "test.map");
    writeFileSync(path, ["type octile", `height ${rows.length}`, `width ${rows[0]?.length ?? 0}`, "map", ...rows, ""].join("\n"));
    return path;
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a demo without bots until it is stopped or the test ends. */
  async demo(t: TestContext, ...flags: string[]): Promise<{ port: number; admin: string; stop: () => Promise<void> }> {
    const args = ["demo", "--listen", "127.0.0.1:0", "--data", this.folder, "--bots", "0", "--admin", "127.0.0.1:0", ...flags];
    const child = spawn(this.path, args, { stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const stop = async () => {
      child.kill();
      await exited;
    };
    t.after(stop);
    const addresses: URL[] = []; // the game's, then the console's
    for await (const line of createInterface(child.stdout)) {
      addresses.push(new URL(/http:\S+/.exec(line)?.[0] ?? line));
      const [game, admin] = addresses;
      if (game && admin) return { port: Number(game.port), admin: admin.origin, stop };
    }
    throw new Error("the demo did not start");
  }
}
