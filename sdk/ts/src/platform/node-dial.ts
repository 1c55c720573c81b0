import { createRequire } from "node:module";
import net from "node:net";
import tls from "node:tls";
import type WsWebSocket from "ws";
import type { Dial, Socket, SocketEvents } from "./platform.js";
import { adaptWebSocket } from "./websocket.js";

/** How long a closing socket may wait for a peer that has gone silent. */
const LINGER_MS = 1000;

export function nodeDial(ca: string | undefined): Dial {
  const trust = ca === undefined ? {} : { ca };
  return (url, events) => {
    const { protocol, hostname, port } = new URL(url);
    if (protocol === "ws:" || protocol === "wss:") return dialWebSocket(url, trust, events);
    if ((protocol !== "tcp:" && protocol !== "tls:") || !port) {
      throw new TypeError(`cannot dial ${url}; use tcp://host:port, tls://host:port, ws:// or wss://`);
    }
    // A URL keeps the brackets of an IPv6 address.
    const address = { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
    if (protocol === "tcp:") return adaptStream(net.connect(address), "connect", events);
    const name = net.isIP(address.host) ? {} : { servername: address.host };
    return adaptStream(tls.connect({ ...address, ...name, ...trust }), "secureConnect", events);
  };
}

function adaptStream(stream: net.Socket, ready: string, events: SocketEvents): Socket {
  stream.setNoDelay(true);
  stream.on(ready, () => {
    events.open();
  });
  stream.on("data", (bytes) => {
    events.data(bytes);
  });
  stream.on("error", (error) => {
    events.close(error);
  });
  stream.on("close", () => {
    events.close();
  });
  return {
    get bufferedAmount() {
      return stream.writableLength;
    },
    send: (bytes) => stream.write(bytes),
    close() {
      if (stream.connecting) stream.destroy();
      else stream.end();
      setTimeout(() => stream.destroy(), LINGER_MS).unref();
    },
  };
}

function dialWebSocket(url: string, trust: { ca?: string }, events: SocketEvents): Socket {
  const socket = new (loadWs())(url, { ...trust, perMessageDeflate: false });
  const adapted = adaptWebSocket(socket, events);
  return {
    get bufferedAmount() {
      return socket.bufferedAmount;
    },
    send(bytes) {
      adapted.send(bytes);
    },
    close() {
      adapted.close();
      setTimeout(() => {
        socket.terminate();
      }, LINGER_MS).unref();
    },
  };
}

/** Loaded on demand, so that pages and TCP clients need not install it. */
function loadWs(): typeof WsWebSocket {
  try {
    return createRequire(import.meta.url)("ws") as typeof WsWebSocket;
  } catch (cause) {
    throw new Error("WebSocket URLs need the ws package in Node; run `npm install ws`, or use tcp://", { cause });
  }
}
