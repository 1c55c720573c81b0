// Versions, rules and error tables against the Go server, over real sockets.

import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";
import { Client, type ClientOptions, type EvenstepError } from "@evenstep/client";
import { ErrInnFull, InnErrorTable, Receipt, Rumour, StayReq } from "./gen/versions_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";

const server = await buildGoServer()();
after(() => server.stop());

function player(t: TestContext, options: Partial<ClientOptions> = {}) {
  const client = new Client({ url: `tcp://${server.address}`, ...options });
  t.after(() => client.close());
  const log: string[] = [];
  client.on(Rumour, ({ text }) => log.push(text));
  client.on("showError", ({ key }) => log.push(key));
  client.on("retry", () => log.push("retry"));
  return { client, log };
}

test("a client states the version of its generated code, and an older one is spared what is newer", async (t) => {
  for (const [version, stated, heard] of [[undefined, 3, ["dragons"]], [2, 2, []]] as const) {
    const { client, log } = player(t, { version });
    await client.connect();
    assert.equal((await client.call(StayReq, { nights: 1 })).clientVersion, stated);
    assert.deepEqual([log, client.serverVersion, client.supports(Rumour)], [heard, 3, true]);
  }
});

test("a client that is too old gets a text key and a link, and stops", async (t) => {
  const { client, log } = player(t, { version: 1 });
  await assert.rejects(client.connect(), { key: "evenstep.update_required", args: { oldest: "2", url: "https://game.test/get" } });
  assert.deepEqual([client.state, log], ["closed", ["evenstep.update_required"]]);
});

test("a broken rule names its field, and a game's error is in its table", async (t) => {
  const { client, log } = player(t);
  await client.connect();
  await assert.rejects(client.call(StayReq, { nights: 8 }), { type: "argument", args: { field: "nights", rule: "max", limit: "7" } });
  await assert.rejects(client.call(StayReq, { tip: NaN }, { quiet: true }), { args: { field: "tip", rule: "finite" } });
  await assert.rejects(client.call(StayReq, {}), (error: EvenstepError) => error.is(ErrInnFull));
  await assert.rejects(client.transfer(Receipt, { name: "too long" }, new Uint8Array(1)), { key: "evenstep.invalid_field" });
  assert.deepEqual(log, ["evenstep.invalid_field", ...InnErrorTable.map(({ key }) => key)]);
});
