import assert from "node:assert/strict";
import { test } from "node:test";
import { CloseSchema, HeartbeatSchema, LoginReqSchema } from "../src/gen/session_pb.js";
import { Id } from "../src/wire/frame.js";
import { settle } from "./rig/fake-clock.js";
import { Echo, Say, Script, memoryStorage } from "./rig/scripted.js";

/** Starts a connection and returns the token that it logs in with. */
async function firstToken(script: Script): Promise<string> {
  script.client.connect().catch(() => undefined);
  await script.link.hello();
  return (await script.link.read(Id.loginReq, LoginReqSchema)).token;
}

async function tokenAfterLosingSession(script: Script): Promise<string> {
  (await script.cut()).sessionGone();
  return (await script.link.read(Id.loginReq, LoginReqSchema)).token;
}

test("hello and login leave as one write, and a heartbeat follows the answer", async () => {
  const { client, links, log } = new Script();
  const connected = client.connect();
  const [link] = links;
  assert.ok(link);
  await link.hello();
  assert.equal(link.writes.length, 1);
  const login = await link.read(Id.loginReq, LoginReqSchema);
  assert.deepEqual([login.token, login.instance.length, login.again], ["", 16, false]);
  link.loggedIn();
  await connected;
  assert.ok((await link.read(Id.heartbeat, HeartbeatSchema)).answer);
  assert.deepEqual([client.userId, ...log], ["ann", "connecting", "connected"]);
});

test("nothing is accepted without a session", async () => {
  const script = new Script();
  assert.throws(() => script.client.send(Say, "idle"), { key: "evenstep.no_session" });
  await firstToken(script);
  await assert.rejects(script.client.call(Echo, "connecting"), { key: "evenstep.no_session" });
  script.link.loggedIn();
  script.client.close();
  assert.throws(() => script.client.send(Say, "closed"), { key: "evenstep.no_session" });
});

test("a credential is stored per server, and a given token comes before it", async () => {
  const storage = memoryStorage();
  await new Script({ storage }).connect({ credential: "kept" });
  assert.equal(await firstToken(new Script({ storage })), "kept");
  assert.equal(await firstToken(new Script({ storage, token: "given" })), "given");
  assert.equal(await firstToken(new Script({ storage, url: "b" })), "");
  assert.equal(await firstToken(new Script({ storage, url: "b", storageKey: "evenstep:a" })), "kept");
});

test("a later login uses the credential if one was issued, and otherwise asks again", async () => {
  let codes = 0;
  const script = await new Script({ token: () => Promise.resolve(`code ${++codes}`) }).connect();
  assert.equal(await tokenAfterLosingSession(script), "code 2");
  script.link.loggedIn({ credential: "issued" });
  assert.equal(await tokenAfterLosingSession(script), "issued");
  assert.equal(codes, 2);
});

test("a refused credential is reported and kept until the game forgets it", async () => {
  const items = new Map([["evenstep:a", "stale"]]);
  const script = new Script({ storage: memoryStorage(items) });
  const connected = script.client.connect();
  await script.link.hello();
  script.link.refuse("auth_failed", true);
  await assert.rejects(connected, { key: "evenstep.auth_failed", type: "logic" });
  assert.deepEqual([items.size, script.clock.pending], [1, 0]);
  script.client.forgetCredential();
  assert.equal(await firstToken(script), "");
});

test("storage that fails is reported and does not stop the login", async () => {
  const full = new Error("quota");
  const setItem = () => assert.fail(full);
  const script = await new Script({ storage: { ...memoryStorage(), setItem } }).connect({ credential: "issued" });
  assert.deepEqual(script.errors, [full]);
  assert.equal(await tokenAfterLosingSession(script), "issued");
});

test("a token function that outlasts a connection is not asked twice", async () => {
  const prompts: ((token: string) => void)[] = [];
  const script = new Script({ token: () => new Promise((resolve) => prompts.push(resolve)) });
  void script.client.connect();
  await script.link.hello();
  await script.clock.advance(10_000);
  await script.link.hello();
  assert.deepEqual([script.links.length, prompts.length], [2, 1]);
  prompts[0]?.("typed");
  assert.equal((await script.link.read(Id.loginReq, LoginReqSchema)).token, "typed");
});

test("a token function that fails is reported and asked again", async () => {
  const offline = new Error("offline");
  let asked = 0;
  const script = new Script({ token: () => (asked++ ? "fresh" : assert.fail(offline)) });
  void script.client.connect();
  script.link.events.open();
  await script.clock.advance(0);
  await script.link.hello();
  assert.equal((await script.link.read(Id.loginReq, LoginReqSchema)).token, "fresh");
  assert.deepEqual(script.errors, [offline]);
});

test("a refusal's retry_ms is waited out, with jitter and within a limit, before any address", async () => {
  for (const [hint, pauseMs] of [["8000", 9000], ["9".repeat(12), 67_500], ["-5", 0], ["soon", 0]] as const) {
    const script = new Script({ url: ["https://a", "b"], random: () => 0.5 });
    const delays: number[] = [];
    script.client.on("retry", (_, delayMs) => delays.push(delayMs));
    void script.client.connect();
    await script.link.hello();
    script.link.refuse("server_full", false, { retry_ms: hint });
    await script.clock.advance(pauseMs);
    assert.deepEqual([delays, script.links.length], [[pauseMs], 2]);
  }
});

test("addresses are tried in turn, with growing pauses, and the one that worked is kept", async () => {
  const script = new Script({ url: ["a", "bad", "c"] });
  const delays: number[] = [];
  script.client.on("retry", (_, delayMs) => delays.push(delayMs));
  void script.client.connect();
  for (let i = 0; i < 3; i++) {
    await script.link.hello();
    script.link.refuse("server_full", false);
    await script.clock.advance(2000);
  }
  await script.link.hello();
  script.link.loggedIn();
  await script.clock.advance(1000);
  await script.cut();
  assert.equal(script.links.map((link) => link.url).join(""), "acacc");
  assert.deepEqual(
    delays.map((ms) => ms && 100 * 2 ** Math.floor(Math.log2(ms / 100))),
    [0, 100, 200, 400, 0],
  );
});

test("connect fails when no address can ever work", async () => {
  const script = new Script({ url: ["bad1", "bad2"] });
  const failed = assert.rejects(script.client.connect(), /bad2.*not a URL/);
  await script.clock.advance(0);
  await failed;
  assert.throws(() => new Script({ url: [] }), /url is empty/);
});

test("opening and the handshake each have a deadline, which a trickle does not extend", async () => {
  const script = new Script({ connectTimeoutMs: 4000 });
  void script.client.connect();
  await script.clock.advance(4000);
  assert.deepEqual(
    script.links.map((link) => link.closed),
    [true, false],
  );
  await script.clock.advance(3000);
  await script.link.hello();
  await script.clock.advance(3999);
  script.link.events.data(Uint8Array.of(0x4d));
  assert.equal(script.link.closed, false);
  await script.clock.advance(1);
  assert.equal((await script.link.read(Id.close, CloseSchema)).reason?.key, "evenstep.timeout");
});

test("an abort stops the attempts unless another connect still waits", async () => {
  const script = new Script();
  const [first, second] = [new AbortController(), new AbortController()];
  const attempts = [first, second].map(({ signal }) => assert.rejects(script.client.connect({ signal }), /enough/));
  first.abort(new Error("enough"));
  assert.equal(script.link.closed, false);
  second.abort(new Error("enough"));
  await Promise.all(attempts);
  assert.deepEqual([script.client.state, script.link.closed, script.clock.pending], ["closed", true, 0]);
});

test("close during a pause rejects connect and leaves no timer or wake listener", async () => {
  let listening = 0;
  const script = new Script({ wakeSignal: () => (listening++, () => listening--) });
  const connected = script.client.connect();
  script.link.events.close();
  assert.equal(listening, 1);
  script.client.close();
  await assert.rejects(connected, { key: "evenstep.logged_out" });
  assert.deepEqual([listening, script.clock.pending], [0, 0]);
});

test("a server of another version is final", async () => {
  const script = new Script();
  const connected = script.client.connect();
  await script.link.hello({ version: 0 });
  await assert.rejects(connected, { key: "evenstep.version" });
});

test("a numbered message before the login's answer is a violation", async () => {
  const script = new Script();
  await firstToken(script);
  script.link.push(Say.id, Say.encode("early"));
  assert.equal((await script.link.read(Id.close, CloseSchema)).reason?.key, "evenstep.protocol");
});

test("close sends what is queued, then logs out", async () => {
  const script = await new Script().connect();
  script.client.send(Say, "bye");
  script.client.close();
  const [bye, close] = await script.link.take();
  assert.deepEqual([bye?.id, close?.id], [Say.id, Id.close]);
  assert.deepEqual(close?.body.subarray(-2), Uint8Array.of(0x10, 1), "final is set");
  await settle();
  assert.deepEqual([script.link.closed, script.clock.pending, ...script.log], [true, 0, "closed evenstep.logged_out"]);
});
