// The choice between WebTransport and the URL after it, on the fake clock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Script } from "./rig/scripted.js";

const url = ["https://a", "wss://a"];

async function connectAfterTimeout(): Promise<Script> {
  const script = new Script({ url });
  const connected = script.client.connect();
  await script.clock.advance(2999);
  assert.equal(script.links.length, 1);
  await script.clock.advance(1);
  assert.deepEqual([script.links[0]?.closed, script.link.url], [true, "wss://a"]);
  await script.link.hello();
  script.link.loggedIn();
  await connected;
  return script;
}

/** Fails the newest connection or attempt, and returns the URL of the next. */
async function failOnce(script: Script): Promise<string> {
  const old = script.link;
  old.events.close();
  while (script.link === old) await script.clock.advance(50);
  return script.link.url;
}

test("WebTransport that timed out is passed over for five minutes, also through an outage", async () => {
  const script = await connectAfterTimeout();
  for (let i = 0; i < 4; i++) assert.equal(await failOnce(script), "wss://a");
  script.clock.skip(5 * 60_000);
  assert.equal(await failOnce(script), "https://a");
});

test("a refusal falls back with no pause, however long the pauses have grown", async () => {
  const script = new Script({ url, random: () => 1 });
  const pauses: number[] = [];
  script.client.on("retry", (_, ms) => pauses.push(ms));
  void script.client.connect();
  for (let i = 0; i < 6; i++) await failOnce(script);
  assert.deepEqual(pauses, [0, 0, 0, 200, 0, 400]);
});

test("a timeout that the fallback shares is not held against WebTransport", async () => {
  const script = new Script({ url });
  void script.client.connect();
  await script.clock.advance(3000);
  assert.equal(await failOnce(script), "https://a");
  await failOnce(script);
  await script.link.hello();
  script.link.loggedIn();
  assert.deepEqual([await failOnce(script), await failOnce(script)], ["wss://a", "https://a"]);
});

test("WebTransport with nothing to fall back to gets the whole timeout", async () => {
  const script = new Script({ url: "https://a" });
  void script.client.connect();
  await script.clock.advance(9999);
  assert.equal(script.links.length, 1);
});
