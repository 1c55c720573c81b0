import type { Dial, DialDatagrams } from "../../src/core.js";

/** Adds `ms` to each direction of a connection. */
export function delayed(dial: Dial, ms: number): Dial {
  return (url, events) => {
    const socket = dial(url, {
      open: () => events.open(),
      data: later(ms, (bytes) => events.data(bytes)),
      close: (cause) => setTimeout(() => events.close(cause), ms),
    });
    return { send: later(ms, (bytes) => socket.send(bytes)), close: () => setTimeout(() => socket.close(), ms) };
  };
}

export function delayedDatagrams(dial: DialDatagrams, ms: number): DialDatagrams {
  return (host, port, receive) => {
    const socket = dial(host, port, later(ms, receive));
    return socket && { send: later(ms, (packet) => socket.send(packet)), close: () => setTimeout(() => socket.close(), ms) };
  };
}

function later(ms: number, use: (bytes: Uint8Array) => void): (bytes: Uint8Array) => void {
  return (bytes) => setTimeout(use, ms, new Uint8Array(bytes));
}
