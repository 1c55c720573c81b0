import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export async function until(what: () => string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 240_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `timed out: ${what()}`);
    await sleep(50);
  }
}

/** A command in a terminal of its own. */
export class Terminal {
  output = "";
  readonly ended: Promise<unknown[]>;
  private readonly child;

  constructor(script: string, cwd: string, env: NodeJS.ProcessEnv) {
    this.child = spawn("bash", ["-ec", script], { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on("data", (text) => (this.output += String(text)));
    this.ended = once(this.child, "close");
  }

  private get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async succeeds(): Promise<void> {
    assert.equal((await this.ended)[0], 0, this.output);
  }

  /** Waits until it has printed that, and forgets what came before. */
  async prints(pattern: RegExp): Promise<void> {
    await until(
      () => `${String(pattern)} in:\n${this.output}`,
      () => pattern.test(this.output) || !this.running,
    );
    assert.match(this.output, pattern);
    this.output = "";
  }

  /** Presses Ctrl-C. */
  async interrupt(): Promise<void> {
    if (this.running && this.child.pid) process.kill(-this.child.pid, "SIGINT");
    await this.ended;
  }
}

/** The code blocks of a page, to be taken in order. */
export class Reader {
  readonly blocks: { language: string; text: string }[];

  constructor(page: string) {
    const fenced = readFileSync(page, "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms);
    this.blocks = [...fenced].map(([, language = "", text = ""]) => ({ language, text }));
  }

  take(language: string): string {
    const block = this.blocks.shift();
    assert.equal(block?.language, language);
    return block.text;
  }

  /** Applies the next block, a diff, and saves as editors do: by replacing the file. */
  edit(project: string): void {
    const [header = "", ...lines] = this.take("diff").trimEnd().split("\n");
    const without = (mark: string) => lines.flatMap((line) => (line.startsWith(mark) ? [] : `${line.slice(1)}\n`)).join("");
    const path = join(project, header.replace("--- ", ""));
    const parts = readFileSync(path, "utf8").split(`\n${without("+")}`);
    assert.equal(parts.length, 2, `${path} must have this once:\n${without("+")}`);
    writeFileSync(`${path}~`, parts.join(`\n${without("-")}`));
    renameSync(`${path}~`, path);
  }
}
