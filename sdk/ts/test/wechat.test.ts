// The WeChat adapter against a mock of `wx`, in a realm without TextEncoder, crypto or performance.

import assert from "node:assert/strict";
import { test } from "node:test";
import { types } from "node:util";
import { LaneReqSchema, LaneRspSchema, LoginReqSchema, ResumeReqSchema } from "../src/gen/session_pb.js";
import { decrypt, encodeContents, encrypt } from "../src/lane/packet.js";
import type * as wechat from "../src/wechat.js";
import { Id } from "../src/wire/frame.js";
import { resumeProof } from "../src/wire/proof.js";
import { loadBundle } from "./rig/bundle.js";
import { FakeClock } from "./rig/fake-clock.js";
import { Link, Say, encode, identity } from "./rig/scripted.js";
import { pattern } from "./rig/seeded.js";

type Listener = (event?: unknown) => void;

function miniGame() {
  const clock = new FakeClock();
  const links: Link[] = [];
  const stored = new Map<string, string>();
  const [shown, network] = [new Set<Listener>(), new Set<Listener>()];
  const faults = { refuseSockets: false, refuseUdp: false, wallClockStepMs: 0 };
  const udp = { sent: [] as { address: string; port: number; message: ArrayBuffer }[], on: new Set<Listener>() };
  const wx = {
    createUDPSocket() {
      if (faults.refuseUdp) throw new Error("createUDPSocket:fail");
      return {
        bind: () => 50_000,
        onMessage: (listener: Listener) => udp.on.add(listener),
        onError: () => undefined,
        send: (options: (typeof udp.sent)[number]) => udp.sent.push(options),
        close: () => udp.on.clear(),
      };
    },
    connectSocket({ url, fail }: { url: string; fail: Listener }) {
      if (faults.refuseSockets) {
        fail({ errMsg: "connectSocket:fail url not in domain list" });
        return undefined;
      }
      const on: Record<string, Listener> = {};
      let open = false;
      const link = new Link(url, {
        open: () => ((open = true), on.open?.()),
        data: (bytes) => on.message?.({ data: bytes.slice().buffer }),
        close: (error) => (error ? on.error?.(error) : on.close?.()),
      });
      links.push(link);
      return {
        onOpen: (listener: Listener) => (on.open = listener),
        onMessage: (listener: Listener) => (on.message = listener),
        onError: (listener: Listener) => (on.error = listener),
        onClose: (listener: Listener) => (on.close = listener),
        send({ data }: { data: unknown }) {
          assert.ok(types.isArrayBuffer(data));
          link.send(new Uint8Array(data));
        },
        close: (options: { fail: Listener }) => (open ? link.close() : options.fail()),
      };
    },
    getStorageSync: (key: string) => stored.get(key) ?? "",
    setStorageSync: (key: string, value: string) => stored.set(key, value),
    removeStorageSync: (key: string) => stored.delete(key),
    onShow: (listener: Listener) => shown.add(listener),
    offShow: (listener: Listener) => shown.delete(listener),
    onNetworkStatusChange: (listener: Listener) => network.add(listener),
    offNetworkStatusChange: (listener: Listener) => network.delete(listener),
  };
  const sdk = loadBundle("wechat.ts", {
    wx,
    Date: { now: () => clock.now() + faults.wallClockStepMs },
    setTimeout: (run: () => void, ms: number) => clock.after(ms, run),
    clearTimeout: (cancel: () => void) => cancel(),
  }) as typeof wechat;
  const link = () => links.at(-1) ?? assert.fail("no socket");
  const connect = async () => {
    const client = new sdk.Client({ url: "wss://game.test" });
    const connected = client.connect();
    await link().hello();
    const { token } = await link().read(Id.loginReq, LoginReqSchema);
    link().loggedIn({ credential: "访客🎮" });
    await connected;
    await link().take();
    return { client, token };
  };
  return { sdk, clock, links, link, connect, stored, shown, network, faults, udp };
}

test("a mini-game logs in, keeps its credential and can forget it", async () => {
  const game = miniGame();
  assert.equal((await game.connect()).token, "");
  const { client, token } = await game.connect();
  assert.equal(token, "访客🎮");
  client.forgetCredential();
  assert.equal(game.stored.size, 0);
});

test("text is encoded as TextEncoder would", () => {
  const codec = miniGame().sdk.jsonCodec<string>();
  const text = "a %41 \n\u0000 é 你好 🎮 \u2028";
  assert.deepEqual([...codec.encode(text)], [...Say.encode(text)]);
  assert.equal(codec.decode(Say.encode(text)), text);
  assert.throws(() => codec.decode(Uint8Array.of(0x22, 0xff, 0x22)));
});

test("a mini-game resumes after a socket error, with a true proof", async () => {
  const game = miniGame();
  await game.connect();
  game.link().events.close({ errMsg: "reset" });
  await game.clock.advance(0);
  await game.link().hello();
  const resume = await game.link().read(Id.resumeReq, ResumeReqSchema);
  assert.deepEqual(resume.proof, resumeProof(identity.secret, resume));
});

test("coming to the front or back online probes, until the client is closed", async () => {
  const game = miniGame();
  const { client } = await game.connect();
  const probes = async (listeners: Set<Listener>, event?: unknown) => {
    game.link().control(Id.ack);
    for (const listener of listeners) listener(event);
    return (await game.link().take()).length;
  };
  assert.equal(await probes(game.shown), 1);
  assert.equal(await probes(game.network, { isConnected: false }), 0);
  assert.equal(await probes(game.network, { isConnected: true }), 1);
  client.close();
  assert.deepEqual([game.shown.size, game.network.size, game.link().closed], [0, 0, true]);
});

test("a socket that WeChat refuses is retried, and one that opens too late is closed", async () => {
  const game = miniGame();
  game.faults.refuseSockets = true;
  void new game.sdk.Client({ url: "wss://game.test" }).connect();
  game.faults.refuseSockets = false;
  await game.clock.advance(0);
  const late = game.link();
  await game.clock.advance(10_000);
  late.events.open();
  assert.deepEqual([late.closed, late.writes], [true, []]);
});

test("setting the phone's clock back does not move the server's", async () => {
  const game = miniGame();
  const { client } = await game.connect();
  const before = client.serverTimeMs();
  game.faults.wallClockStepMs = -3_600_000;
  assert.equal(client.serverTimeMs(), before);
});

test("the lane runs over WeChat's UDP socket, once the game is allowed one", async () => {
  const { sdk, clock, link, faults, udp } = miniGame();
  const keys = { laneId: 7, clientKey: pattern(16, 1), serverKey: pattern(16, 2) };
  const client = new sdk.Client({ url: "wss://game.test" });
  faults.refuseUdp = true;
  void client.connect();
  await link().hello({ lanePort: 7470 });
  link().loggedIn();
  assert.ok((await link().take()).every(({ id }) => id !== Id.laneReq));
  faults.refuseUdp = false;
  await clock.advance(2000);
  await link().read(Id.laneReq, LaneReqSchema);
  link().control(Id.laneRsp, encode(LaneRspSchema, keys));
  await link().take();

  const { address, port, message } = udp.sent[0] ?? assert.fail("no probe");
  assert.ok(types.isArrayBuffer(message));
  assert.deepEqual([address, port, decrypt(keys.clientKey, new Uint8Array(message))], ["game.test", 7470, Uint8Array.of(1)]);
  const answer = encodeContents({ asks: false, ack: { highest: 1, below: 0, delayMs: 0 }, payload: pattern(0) });
  for (const listener of udp.on) listener({ message: encrypt(keys.serverKey, { laneId: 7, number: 1 }, answer).buffer });
  assert.equal(client.quality.lane, true);
  client.close();
  assert.equal(udp.on.size, 0);
});
