// The entry point for pages and workers. Importing it touches no global, because generated code
// imports it on other platforms too.

import { Client as CoreClient, type ClientOptions } from "./client.js";
import { hostClock, withPlatform } from "./platform/host.js";
import type { Dial, Storage, WakeSignal } from "./platform/platform.js";
import { adaptWebSocket } from "./platform/websocket.js";
import { dialWebTransport, type WebTransportOptions } from "./platform/webtransport.js";
import { isWebTransport } from "./session/addresses.js";

export * from "./core.js";
export { dialWebTransport, type CertificateHash, type WebTransportOptions } from "./platform/webtransport.js";

/** Opens a `ws://` or `wss://` URL. A game may wrap it and give the result as `dial`. */
export const dialWebSocket: Dial = (url, events) => adaptWebSocket(new WebSocket(url), events);

/** A client over `ws://`, `wss://` or WebTransport's `https://` that keeps its credential in `localStorage`. */
export class Client extends CoreClient {
  constructor(options: ClientOptions & WebTransportOptions) {
    super(
      withPlatform(options, {
        dial: (url, events) => (isWebTransport(url) ? dialWebTransport(url, events, options) : dialWebSocket(url, events)),
        clock: hostClock(() => performance.now()),
        storage: pageStorage(),
        wakeSignal,
      }),
    );
  }
}

function pageStorage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    // A worker has none, and a sandboxed frame may not even look.
    return undefined;
  }
}

const wakeSignal: WakeSignal = (wake) => {
  // A worker has no document.
  const page = typeof document === "undefined" ? undefined : document;
  const wakeIfVisible = () => {
    if (page?.visibilityState === "visible") wake();
  };
  page?.addEventListener("visibilitychange", wakeIfVisible);
  addEventListener("online", wake);
  addEventListener("pageshow", wake);
  return () => {
    page?.removeEventListener("visibilitychange", wakeIfVisible);
    removeEventListener("online", wake);
    removeEventListener("pageshow", wake);
  };
};
