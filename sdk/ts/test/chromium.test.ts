// The browser client in Chromium, against the Go server's WebTransport and WebSocket on loopback.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { after, before, describe, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "@evenstep/client";
import { buildSync } from "esbuild";
import type { Browser } from "playwright-core";
import { Say } from "./gen/fixture_evenstep.js";
import { launch, skip } from "./rig/chromium.js";
import { buildGoServer, type GoServer } from "./rig/go-server.js";
import type { Game } from "./rig/page.js";
import { Proxy } from "./rig/proxy.js";
import { UdpProxy } from "./rig/udp-proxy.js";

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };

describe("in Chromium", { skip }, () => {
  let server: GoServer;
  let browser: Browser;
  let script: string;
  // WebTransport needs a secure page, which one from loopback is.
  const site = http.createServer((_, response) => response.setHeader("content-type", "text/html").end("<!doctype html>"));

  before(async () => {
    const entryPoints = [fileURLToPath(new URL("rig/page.ts", import.meta.url))];
    script = buildSync({ entryPoints, bundle: true, write: false, conditions: ["evenstep-source"] }).outputFiles[0]?.text ?? "";
    server = await buildGoServer()();
    browser = await launch();
    await once(site.listen(0, "127.0.0.1"), "listening");
  });
  after(async () => {
    site.close();
    await browser.close();
    await server.stop();
  });

  async function open(t: TestContext, url: string[], prelude = "") {
    const page = await browser.newPage();
    t.after(() => page.close());
    const faults: unknown[] = [];
    page.on("pageerror", (error) => faults.push(error));
    await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    await page.addScriptTag({ content: prelude + script });
    const hash = [...Buffer.from(server.quicHash, "hex")];
    const game = await page.evaluateHandle<Game>(`new Game(${JSON.stringify(url)}, ${JSON.stringify(hash)})`);
    await game.evaluate(({ client }) => client.connect());
    const until = async (done: (game: Game) => unknown) => {
      while (!(await game.evaluate(done))) await sleep(20, undefined, { signal: t.signal });
      assert.deepEqual([...faults, ...(await game.evaluate((game) => game.faults))], []);
    };
    return { game, until };
  }

  test("WebTransport carries the frames, and its datagrams the lane", patience, async (t) => {
    const { game, until } = await open(t, [`https://${server.quic}`]);
    await until(({ client }) => client.quality.lane);
    await until((game) => game.echo(10));
    await until((game) => game.echo(5000));
    await game.evaluate((game) => game.count());
    await until(({ numbers, ready, client }) => numbers.length === 1 && ready === 1 && client.quality.lane);
    assert.equal(await game.evaluate(({ retries }) => retries), 0);
  });

  test("what is sent just before closing WebTransport still arrives, and so does the logout", patience, async (t) => {
    const other = new Client({ url: `tcp://${server.address}` });
    t.after(() => other.close());
    const heard: string[] = [];
    other.on(Say, ({ text }) => heard.push(text));
    await other.connect();
    const { roomId } = await other.createRoom({ kind: "table" });
    const { game, until } = await open(t, [`https://${server.quic}`]);
    await game.evaluate((game, id) => game.sayAndClose(id, "bye"), roomId);
    while (!heard.includes("evenstep.logged_out")) await sleep(20, undefined, { signal: t.signal });
    await until(({ client }) => client.state === "closed");
    assert.deepEqual(heard, ["bye", "evenstep.logged_out"]);
  });

  for (const fault of ["closed", "silent", "missing"]) {
    test(`with WebTransport ${fault} it falls back to WebSocket, and resumes there`, patience, async (t) => {
      const [udp, tcp] = [new UdpProxy(server.quic), new Proxy(server.address)];
      const url = [`https://${await udp.listen()}`, `ws://${await tcp.listen()}`];
      udp.blocked = fault === "silent";
      t.after(() => tcp.close());
      if (fault === "closed") udp.close();
      else t.after(() => udp.close());
      const { game, until } = await open(t, url, fault === "missing" ? "delete window.WebTransport;" : "");
      await until((game) => game.echo(10));
      tcp.cut();
      await until(({ retries, client }) => retries > 1 && client.state === "connected");
      assert.deepEqual(await game.evaluate(({ retries, client }) => [retries, client.quality.lane]), [2, false]);
    });
  }

  test("a session moves from WebSocket to WebTransport and back with nothing lost", patience, async (t) => {
    const [udp, tcp] = [new UdpProxy(server.quic), new Proxy(server.address)];
    t.after(() => udp.close());
    t.after(() => tcp.close());
    const { game, until } = await open(t, [`ws://${await tcp.listen()}`, `https://${await udp.listen()}`]);
    const counting = await game.evaluateHandle((game) => setInterval(() => game.count(), 10));
    await until(({ numbers }) => numbers.length > 10);

    tcp.target = undefined;
    tcp.cut();
    await until(({ client }) => client.quality.lane);
    await until((game) => game.echo(1));

    tcp.target = server.address;
    udp.blocked = true;
    await until(({ client }) => {
      // Without it, only the heartbeat's timeout would tell.
      client.wake();
      return client.state === "resuming";
    });
    await until((game) => game.echo(2) && game.client.state === "connected");

    await counting.evaluate((timer) => clearInterval(timer));
    await until(({ numbers, ready, sent }) => numbers.length >= sent && ready === sent);
    const { numbers, sent } = await game.evaluate(({ numbers, sent }) => ({ numbers, sent }));
    assert.deepEqual(numbers, Array.from({ length: sent }, (_, i) => i + 1));
  });
});
