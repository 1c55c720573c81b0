// The entry point for WeChat mini-games. Import it before any generated schema.

import "./platform/utf8.js";
import { Client as CoreClient, type ClientOptions } from "./client.js";
import { hostClock, withPlatform } from "./platform/host.js";
import type { Dial, DialDatagrams, Storage, WakeSignal } from "./platform/platform.js";

export * from "./core.js";

interface SocketTask {
  onOpen(listener: () => void): void;
  onMessage(listener: (event: { data: string | ArrayBuffer }) => void): void;
  onError(listener: (error: unknown) => void): void;
  onClose(listener: () => void): void;
  send(options: { data: ArrayBuffer; fail(error: unknown): void }): void;
  close(options: { fail(): void }): void;
}

interface UdpSocket {
  bind(): number;
  onMessage(listener: (event: { message: ArrayBuffer }) => void): void;
  onError(listener: () => void): void;
  send(options: { address: string; port: number; message: ArrayBuffer }): void;
  close(): void;
}

type NetworkListener = (status: { isConnected: boolean }) => void;

declare const wx: {
  connectSocket(options: { url: string; tcpNoDelay: boolean; fail(error: unknown): void }): SocketTask | undefined;
  createUDPSocket(): UdpSocket;
  getStorageSync(key: string): unknown;
  setStorageSync(key: string, value: string): void;
  removeStorageSync(key: string): void;
  onShow(listener: () => void): void;
  offShow(listener: () => void): void;
  onNetworkStatusChange(listener: NetworkListener): void;
  offNetworkStatusChange(listener: NetworkListener): void;
};

/** A client over `wx.connectSocket` that keeps its credential in WeChat's storage. */
export class Client extends CoreClient {
  constructor(options: ClientOptions) {
    super(withPlatform(options, { dial, dialDatagrams, storage, wakeSignal, clock: hostClock(forwardOnlyTime()) }));
  }
}

const dial: Dial = (url, events) => {
  const fail = (error: unknown) => {
    // WeChat may report a failure before the call that caused it has returned.
    void Promise.resolve().then(() => {
      events.close(error);
    });
  };
  const task = wx.connectSocket({ url, tcpNoDelay: true, fail });
  let abandoned = false;
  const close = () => {
    abandoned = true;
    task?.close({ fail: () => undefined });
  };
  task?.onOpen(() => {
    // Closing can fail while a socket is opening, and a game may hold only a few.
    if (abandoned) close();
    else events.open();
  });
  task?.onMessage(({ data }) => {
    if (typeof data === "string") fail(new TypeError("the server sent text; is it an Evenstep server?"));
    else events.data(new Uint8Array(data));
  });
  task?.onError(fail);
  task?.onClose(() => {
    events.close();
  });
  // It takes a whole ArrayBuffer, not a view of one.
  return { close, send: (bytes) => task?.send({ data: bytes.slice().buffer, fail }) };
};

const dialDatagrams: DialDatagrams = (address, port, receive) => {
  // An old version has no UDP, and a game may be refused it. Either way the lane only stays down.
  const socket = attempt(() => wx.createUDPSocket());
  if (!socket) return undefined;
  socket.onMessage(({ message }) => {
    receive(new Uint8Array(message));
  });
  socket.onError(() => undefined);
  attempt(() => socket.bind());
  return {
    send(packet) {
      attempt(() => {
        socket.send({ address, port, message: packet.slice().buffer });
      });
    },
    close() {
      attempt(() => {
        socket.close();
      });
    },
  };
};

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const storage: Storage = {
  getItem(key) {
    const value = wx.getStorageSync(key);
    return typeof value === "string" && value !== "" ? value : null;
  },
  setItem(key, value) {
    wx.setStorageSync(key, value);
  },
  removeItem(key) {
    wx.removeStorageSync(key);
  },
};

const wakeSignal: WakeSignal = (wake) => {
  const wakeIfOnline: NetworkListener = ({ isConnected }) => {
    if (isConnected) wake();
  };
  wx.onShow(wake);
  wx.onNetworkStatusChange(wakeIfOnline);
  return () => {
    wx.offShow(wake);
    wx.offNetworkStatusChange(wakeIfOnline);
  };
};

/** The wall clock, less its steps backwards: a mini-game has no standard `performance.now`. */
function forwardOnlyTime(): () => number {
  let last = Date.now();
  let elapsed = 0;
  return () => {
    const now = Date.now();
    elapsed += Math.max(0, now - last);
    last = now;
    return elapsed;
  };
}
