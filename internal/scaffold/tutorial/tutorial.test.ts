// Follows docs/tutorial.md: its own commands and edits, with two tabs of Chromium.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Page } from "playwright-core";
import { launch, skip } from "../../../examples/demo/web/test/chromium.js";
import { Reader, Terminal, until } from "./reader.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));

async function freeAddress(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

// Keeps what the canvas has said, and where the player stands. It slows the frames, which software draws.
const SPY = `{
  const fillText = CanvasRenderingContext2D.prototype.fillText;
  window.labels = {};
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    labels[text] = x;
    fillText.call(this, text, x, y);
  };
  window.requestAnimationFrame = (render) => setTimeout(render, 50);
}`;

const labels = (tab: Page) => tab.evaluate<Record<string, number | undefined>>("labels");
const text = (tab: Page, id: string) => tab.locator(`#${id}`).innerText();

/** The first tab walks up to the second, which hops, and punches until the fight is over. */
async function fight(winner: Page, loser: Page): Promise<void> {
  for (const tab of [winner, loser]) await tab.getByText(/^tick [1-9]/).waitFor();
  await loser.keyboard.press("w", { delay: 300 });
  while (await winner.locator("#again").isHidden()) {
    const gap = ((await labels(loser)).you ?? 0) - ((await labels(winner)).you ?? 0);
    if (Math.abs(gap) > 60) await winner.keyboard.press(gap > 0 ? "d" : "a", { delay: 100 });
    else await winner.keyboard.press("j");
    await sleep(100);
    if (process.env.SCREENSHOT && (await labels(winner))["2 in a row"] && !(await labels(winner))["3 in a row"]) {
      await winner.screenshot({ path: process.env.SCREENSHOT });
    }
  }
  await winner.getByText("You win").waitFor();
  await loser.getByText("You lose").waitFor();
  const ends = [await text(winner, "stats"), await text(loser, "stats")];
  const [mine, theirs] = ends.map((end) => /^(\d+ ticks, state hash \w+), rollbacks (\d+)$/.exec(end));
  assert.ok(mine && theirs, ends.join("\n"));
  assert.equal(mine[1], theirs[1]);
  console.log(ends.join("\n"));
}

test("the tutorial leads to a changed fight between two tabs", { skip, timeout: 600_000 }, async (t) => {
  const home = mkdtempSync(join(tmpdir(), "evenstep tutorial "));
  const [bin, project, address] = [join(home, "bin"), join(home, "mygame"), await freeAddress()];
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache)$)|NODE_TEST)/.test(name))),
    GOBIN: bin,
    PATH: [bin, ...(process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"))].join(delimiter),
    LISTEN: address,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const terminals: Terminal[] = [];
  const browser = await launch();
  t.after(async () => {
    await browser.close();
    for (const terminal of terminals) await terminal.interrupt();
    rmSync(home, { recursive: true, force: true });
  });
  const page = new Reader(join(root, "docs/tutorial.md"));
  const type = (folder: string) => {
    const terminal = new Terminal(page.take("sh"), folder, env);
    terminals.push(terminal);
    return terminal;
  };

  const context = await browser.newContext({ viewport: { width: 860, height: 620 } });
  context.setDefaultTimeout(120_000);
  await context.addInitScript(SPY);
  const errors: string[] = [];
  context.on("weberror", (error) => errors.push(error.error().message));
  const [first, second] = [await context.newPage(), await context.newPage()];
  const open = async () => {
    await until(
      () => "the page",
      async () => (await fetch(`http://${address}`).catch(() => undefined))?.ok === true,
    );
    for (const tab of [first, second]) await tab.goto(`http://${address}`);
  };

  await type(root).succeeds();
  const plain = type(home);
  await plain.prints(/INFO listening/);
  await open();
  // The fight is played out only once, below. By now the tabs have compared hashes.
  for (const tab of [first, second]) await tab.getByText(/^tick ([6-9]\d|\d{3,}),/).waitFor();
  assert.doesNotMatch(plain.output, /If package duel has changed/);
  await plain.interrupt();

  const dev = type(project);
  await dev.prints(/started the server.*\n/);
  await open();

  for (let i = 0; i < 3; i++) page.edit(project);
  await dev.prints(/dev: generated the messages, built the server, bundled the page, started the server, reloaded the tabs/);
  // Nothing but dev reloads them.
  const reloaded = [first, second].map((tab) =>
    tab.waitForResponse(async (r) => r.url().endsWith("/main.js") && (await r.text().catch(() => "")).includes(" in a row"), { timeout: 0 }),
  );
  for (let i = 0; i < 4; i++) page.edit(project);
  await dev.prints(/dev: built the simulation, built the server, bundled the page, started the server, reloaded the tabs/);
  await Promise.all(reloaded);

  await first.getByText(/^tick [1-9]/).waitFor();
  await first.reload(); // it must get its fight back
  await fight(second, first);
  assert.ok((await labels(first))["-50"], "the fourth hit in a row does 50");
  assert.ok((await labels(first))["3 in a row"]);
  await first.getByText("Wins: 0, losses: 1").waitFor();
  await second.reload();
  await second.getByText("Wins: 1, losses: 0").waitFor();

  await type(project).succeeds();
  assert.doesNotMatch(dev.output, /dev: built|If package duel has changed/);
  await dev.interrupt();
  await assert.rejects(fetch(`http://${address}`));
  assert.deepEqual(page.blocks, []);
  assert.deepEqual(errors, []);
});
