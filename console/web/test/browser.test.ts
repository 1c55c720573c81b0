import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { launch, skip } from "../../../examples/demo/web/test/chromium.js";

/** A user's id and name, and a room's id and label. */
const HOSTILE = `<img src=x onerror=alert(1)>"'&#?=</td><b>\u202egnp`;
const TOKEN = "correct-horse-battery";

test("an operator watches and acts in Chromium", { skip, timeout: 600_000 }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "evenstep-console-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const program = join(folder, process.platform === "win32" ? "server.exe" : "server");
  execFileSync("go", ["build", "-o", program, "github.com/evenstep/evenstep/console/web/test/server"], { stdio: "inherit" });
  const server = spawn(program, [HOSTILE, join(folder, "replays")], { env: { ...process.env, TOKEN }, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  const browser = await launch();
  t.after(() => browser.close());
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const printed = async () => String((await lines.next()).value);
  const origin = `http://${await printed()}`;

  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().includes(origin) || request.url().includes(TOKEN)) faults.push(`it asked for ${request.url()}`);
  });
  const drawn: string[] = [];
  await page.exposeFunction("noteDrawn", (text: string) => drawn.push(text));
  await page.addInitScript(`{
    const canvas = CanvasRenderingContext2D.prototype, fillText = canvas.fillText;
    canvas.fillText = function (text, ...at) { noteDrawn(String(text)); fillText.call(this, text, ...at); };
  }`);
  const { keyboard } = page;
  const dialog = page.getByRole("dialog");
  const rows = page.locator("tbody tr");
  const sees = (words: string | RegExp) => page.getByText(words).filter({ visible: true }).first().waitFor();
  const press = (name: string) => page.getByRole("button", { name, exact: true }).last().press("Enter");
  const closed = () => page.locator("dialog").waitFor({ state: "detached" });
  const go = async (key: string, title: string) => {
    await keyboard.press(key);
    await page.getByRole("heading", { name: title, level: 1 }).waitFor();
  };
  const showsAsText = async (where = rows) => {
    await where.getByText(HOSTILE, { exact: true }).first().waitFor({ state: "attached" });
    assert.equal(await page.locator("img, b").count(), 0);
  };

  await t.test("it asks for the token, and says when it is wrong", async () => {
    await page.goto(origin);
    await page.getByLabel("Token").fill("not-the-right-token");
    await keyboard.press("Enter");
    await sees("That is not the token.");
    await page.getByLabel("Token").fill(TOKEN);
    await keyboard.press("Enter");
    await sees("56 sessions");
    await closed();
  });

  await t.test("the charts show what was measured, and what was not", async () => {
    await page.getByRole("figure", { name: "Round trip" }).getByText(/\d samples/).waitFor();
    assert.match(await page.getByRole("figure", { name: "Round trip" }).innerText(), /p50\s+.*\d m?s\s+p95\s+.*\d m?s\s+p99\s+.*\d m?s/);
    await page.getByRole("figure", { name: "Fragment drops" }).getByText("No samples").waitFor();
    const times = () => drawn.filter((text) => /\d:\d\d:\d\d$/.test(text));
    while (times().length === 0) await page.evaluate("new Promise(requestAnimationFrame)");
    assert.deepEqual(times().filter((text) => Date.parse(text) > Date.now()), [], "an axis reaches into the future");
  });

  await t.test("sessions are paged and searched by keyboard", async () => {
    await go("2", "Sessions");
    await sees("1–50 of 56");
    await press("Next");
    await sees("51–56 of 56");
    assert.equal(await rows.count(), 6);
    await keyboard.press("/");
    await keyboard.type("nobody");
    await sees("Nothing matches this search.");
    await page.getByRole("searchbox").fill("ONERROR");
    await sees("1–1 of 1");
    await showsAsText();
    const ban = await rows.getByRole("button", { name: "Ban" }).boundingBox();
    assert.ok(ban && ban.x + ban.width <= (page.viewportSize()?.width ?? 0), "a long id has pushed the buttons out of sight");
    await keyboard.press("Escape");
  });

  await t.test("a player's text stays text in every view, and its links lead on", async () => {
    await go("3", "Worst links");
    await rows.first().waitFor();
    await go("7", "Cheat signals");
    await showsAsText();
    await go("4", "Rooms");
    await showsAsText();
    await rows.getByRole("link", { name: "Map" }).press("Enter");
    await sees("players: 1");
    await sees("other entities: 1");
    assert.equal(await page.getByRole("combobox").textContent(), `${HOSTILE} (meadow)`);
    await page.getByRole("searchbox").fill("onerror");
    await showsAsText(page.getByRole("link"));
    await keyboard.press("Escape");
  });

  await t.test("the map draws walls, a door that was shut, and entities", async () => {
    const [wall, door, ground, sheep] = await page.locator("canvas.map").evaluate((canvas: HTMLCanvasElement) => {
      const scale = Math.min(canvas.width / 16, canvas.height / 8) / 1.04;
      return [[1.5, 0.5], [2.5, 0.5], [3.5, 0.5], [3, 4]].map(([x = 0, y = 0]) =>
        canvas.getContext("2d")?.getImageData(canvas.width / 2 + (x - 8) * scale, canvas.height / 2 + (y - 4) * scale, 1, 1).data.join(),
      );
    });
    assert.equal(door, wall);
    assert.equal(new Set([wall, ground, sheep]).size, 3);
  });

  await t.test("a desync leads to its battle, and to its replay", async () => {
    await go("8", "Desyncs");
    await showsAsText();
    await rows.first().getByRole("link").nth(1).press("Enter");
    await sees("finished");
    await showsAsText();
    await go("8", "Desyncs");
    const download = page.waitForEvent("download");
    // The replay is stored a moment after its match has ended.
    const again = setInterval(() => void press("Replay").catch(() => undefined), 300);
    const file = await download.finally(() => clearInterval(again));
    assert.match(file.suggestedFilename(), /\.replay$/);
    assert.deepEqual(readFileSync(await file.path()), readFileSync(join(folder, "replays", file.suggestedFilename())));
  });

  await t.test("an announcement reaches a player", async () => {
    await press("Announce…");
    await dialog.getByLabel("Text").fill(HOSTILE);
    await press("Send");
    await sees("Sent to 56 sessions.");
    assert.equal(await printed(), `heard ${HOSTILE}`);
    await closed();
  });

  await t.test("a kick ends a session, and a failed one says why", async () => {
    await page.goto(`${origin}/#sessions?search=player+54`);
    await sees("1–1 of 1");
    await keyboard.press("p");
    await press("Kick");
    const order = { headers: { Authorization: `Bearer ${TOKEN}` }, data: { user: "player 54" } };
    assert.ok((await page.request.post(`${origin}/api/kick`, order)).ok());
    await keyboard.press("Enter");
    await dialog.getByText("That user has no session.").waitFor();
    await keyboard.press("Escape");
    await closed();
    await keyboard.press("p");
    await page.getByRole("searchbox").fill("player 53");
    await rows.getByText("player 53", { exact: true }).waitFor();
    await press("Kick");
    await keyboard.press("Enter");
    await sees("54 sessions");
    await closed();
  });

  await t.test("a ban is made, listed, logged and lifted", async () => {
    await page.goto(`${origin}/#cheats`);
    await showsAsText(rows.filter({ hasText: "malformed" }));
    await press("Ban");
    await showsAsText(dialog);
    await keyboard.insertText(HOSTILE);
    await keyboard.press("Enter");
    assert.match(await printed(), /^ended evenstep\.banned/);
    await closed();
    await go("0", "Actions");
    await rows.filter({ hasText: /^[\d: -]+ban.*<img src=x/ }).waitFor();
    await go("9", "Bans");
    await showsAsText();
    await sees("will be forgotten at a restart");
    await press("Lift");
    await press("Lift");
    await sees("Nobody is banned.");
    await closed();
  });

  await t.test("maintenance shows on every view", async () => {
    await press("Maintenance…");
    await dialog.getByLabel("Maintenance is on").press("Space");
    await dialog.getByLabel("Reason").fill(HOSTILE);
    await dialog.getByLabel("Allowed").fill("player 01\n\nplayer 02\n");
    await press("Apply");
    await closed();
    await go("1", "Overview");
    await sees("Maintenance is on: 2 users may log in.");
    await showsAsText(page.getByRole("alert"));
  });

  await t.test("a drain ends the server, and the page says that it is gone", async () => {
    await press("Drain");
    await sees("It is the last ready gateway and game node");
    await press("Drain");
    await sees("The console does not answer. What is shown may be out of date.");
  });

  assert.deepEqual(faults, []);
});
