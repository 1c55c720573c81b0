// The classes and the lane against the Go server, over real sockets.

import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type ClientOptions, type DialDatagrams } from "@evenstep/client";
import { nodeDialDatagrams } from "../src/platform/node-udp.js";
import { Badge, Pose, Ready } from "./gen/classes_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";
import { Proxy } from "./rig/proxy.js";
import { pattern, seeded } from "./rig/seeded.js";

const server = await buildGoServer()();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };

async function play(t: TestContext, options: Partial<ClientOptions> = {}) {
  const client = new Client({ url: `tcp://${server.address}`, ...options });
  t.after(() => client.close());
  const poses = new Map<bigint, Pose>();
  const ready = new Map<number, number>();
  const badges: Badge[] = [];
  const faults: unknown[] = [];
  client.on("error", (error) => faults.push(error));
  client.on("resync", () => faults.push("resync"));
  client.on(Pose, (pose) => {
    assert.ok(pose.step > (poses.get(pose.unitId)?.step ?? 0), "a stale pose");
    poses.set(pose.unitId, pose);
  });
  client.on(Ready, ({ team, step }) => ready.set(team, step));
  client.on(Badge, (badge) => badges.push(badge));
  await client.connect();

  let step = 0;
  const until = async (done: () => unknown, meanwhile?: () => void) => {
    while (!done()) {
      meanwhile?.();
      await sleep(20, undefined, { signal: t.signal });
    }
    assert.deepEqual(faults, []);
  };
  /** Sends poses until one of them has come back. */
  const echo = (unitId: bigint, bytes = 0) => {
    const before = step;
    return until(
      () => (poses.get(unitId)?.step ?? 0) > before,
      () => client.send(Pose, { unitId, step: ++step, padding: pattern(bytes) }),
    );
  };
  return { client, poses, ready, badges, until, echo };
}

/** UDP that loses the packets that `lose` picks, in both directions. */
function lossy(lose: () => boolean): DialDatagrams {
  const dial = nodeDialDatagrams();
  return (host, port, receive) => {
    const socket = dial(host, port, (packet) => lose() || receive(packet));
    return { send: (packet) => lose() || socket?.send(packet), close: () => socket?.close() };
  };
}

for (const lane of [false, true]) {
  test(`every class goes there and back ${lane ? "with" : "without"} the lane`, patience, async (t) => {
    const { client, poses, ready, badges, until, echo } = await play(t, { noLane: !lane });
    await until(() => client.quality.lane === lane);
    for (let number = 0; number < 4; number++) client.send(Badge, { number, padding: pattern(50_000, number) });
    for (let step = 1; step <= 50; step++) for (const team of [0, 1]) client.send(Ready, { team, step });
    await Promise.all([echo(-1n), echo(2n ** 62n), echo(2n ** 62n + 1n)]);
    await echo(0n, 20_000);
    await until(() => badges.length === 4 && ready.get(0) === 50 && ready.get(1) === 50);
    assert.deepEqual(Uint8Array.from(poses.get(0n)?.padding ?? []), pattern(20_000));
    for (const [i, { number, padding }] of badges.entries()) assert.deepEqual([number, padding], [i, pattern(50_000, i)]);
    assert.equal(client.dropped.malformed, undefined);
  });
}

test("when UDP dies traffic moves to the control connection, and later back", patience, async (t) => {
  let blocked = true;
  const { client, ready, until, echo } = await play(t, { dialDatagrams: lossy(() => blocked) });
  for (let step = 1; step <= 4; step++, blocked = !blocked) {
    client.send(Ready, { step });
    await until(() => client.quality.lane === !blocked && ready.get(0) === step);
    await echo(1n);
  }
});

test("the last soft values arrive through heavy loss", patience, async (t) => {
  const random = seeded(1);
  const { client, ready, until } = await play(t, { dialDatagrams: lossy(() => random() < 0.3) });
  await until(() => client.quality.lane);
  let step = 0;
  await until(
    () => step === 60,
    () => client.send(Ready, { team: ++step % 10, step }),
  );
  await until(() => [...ready.values()].filter((last) => last > 50).length === 10);
});

test("realtime goes on over the lane while the control connection cannot resume", patience, async (t) => {
  const proxy = new Proxy(server.address);
  t.after(() => proxy.close());
  const { client, badges, until, echo } = await play(t, { url: `tcp://${await proxy.listen()}` });
  await until(() => client.quality.lane);
  proxy.target = undefined;
  proxy.cut();
  await until(() => client.state === "resuming");
  client.send(Badge, {});
  await echo(1n);
  proxy.target = server.address;
  await until(() => badges.length === 1);
});
