// The browser adapter against mock globals.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import type * as browser from "../src/browser.js";
import { Id } from "../src/wire/frame.js";
import { loadBundle } from "./rig/bundle.js";
import { FakeClock } from "./rig/fake-clock.js";
import { Link, memoryStorage } from "./rig/scripted.js";

async function connectIn(scope: object) {
  const clock = new FakeClock();
  const window = new EventTarget();
  const links: Link[] = [];
  class WebSocket extends EventTarget {
    binaryType = "blob";
    private readonly link = new Link("", {
      open: () => this.dispatchEvent(new Event("open")),
      close: () => this.dispatchEvent(new Event("close")),
      data: (bytes) => {
        assert.equal(this.binaryType, "arraybuffer");
        this.dispatchEvent(new MessageEvent("message", { data: bytes.slice().buffer }));
      },
    });
    readonly index = links.push(this.link);
    send = (bytes: Uint8Array) => this.link.send(bytes);
    close = () => this.link.close();
  }
  const sdk = loadBundle("browser.ts", {
    ...scope,
    WebSocket,
    TextEncoder,
    TextDecoder,
    // The protobuf runtime checks what TextEncoder returns with instanceof.
    Uint8Array,
    performance: clock,
    setTimeout: (run: () => void, ms: number) => clock.after(ms, run),
    clearTimeout: (cancel: () => void) => cancel(),
    addEventListener: window.addEventListener.bind(window),
    removeEventListener: window.removeEventListener.bind(window),
  }) as typeof browser;
  const client = new sdk.Client({ url: "ws://game.test" });
  const connected = client.connect();
  const link = links[0] ?? assert.fail("no socket");
  await link.hello();
  link.loggedIn({ credential: "guest" });
  await connected;
  await link.take();
  return { client, link, window };
}

test("a page stores its credential, and probes when it is shown or back online", async () => {
  const document = Object.assign(new EventTarget(), { visibilityState: "hidden" });
  const localStorage = memoryStorage();
  const { client, link, window } = await connectIn({ document, localStorage });
  assert.equal(localStorage.getItem("evenstep:ws://game.test"), "guest");
  const probes = async (target: EventTarget, type: string) => {
    link.control(Id.ack);
    target.dispatchEvent(new Event(type));
    return (await link.take()).length;
  };
  assert.equal(await probes(document, "visibilitychange"), 0);
  document.visibilityState = "visible";
  const signals = [[document, "visibilitychange"] as const, [window, "online"] as const, [window, "pageshow"] as const];
  for (const [target, type] of signals) assert.equal(await probes(target, type), 1, type);
  client.close();
  for (const [target, type] of signals) assert.deepEqual(getEventListeners(target, type), []);
});

test("a worker, with no document or storage, connects and notices a cut", async () => {
  const { client, link } = await connectIn({});
  link.events.close();
  assert.equal(client.state, "resuming");
});
