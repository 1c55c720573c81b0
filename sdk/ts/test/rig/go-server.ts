import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export interface GoServer {
  readonly address: string;
  readonly ca: string;
  /** Where WebTransport listens, and the SHA-256 of its certificate in hex. */
  readonly quic: string;
  readonly quicHash: string;
  /** Drains the server, or with `crash` kills it, and waits for its exit. */
  stop(how?: "crash"): Promise<void>;
}

/** Builds the server in ../server or another folder there, and returns a function that starts one. */
export function buildGoServer(name = "server", ...args: string[]): () => Promise<GoServer> {
  const folder = mkdtempSync(join(tmpdir(), "evenstep-fixture-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  // Windows needs the suffix, and nothing else minds it.
  const binary = join(folder, "server.exe");
  execFileSync("go", ["build", "-o", binary, "."], { cwd: fileURLToPath(new URL(`../${name}`, import.meta.url)) });
  return async () => {
    const child = spawn(binary, args, { stdio: ["pipe", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const stop = async (how?: "crash") => {
      if (how) child.kill("SIGKILL");
      else child.stdin.end();
      await exited;
    };
    for await (const line of createInterface(child.stdout)) {
      return { ...(JSON.parse(line) as Omit<GoServer, "stop">), stop };
    }
    throw new Error("the server exited before it listened");
  };
}
