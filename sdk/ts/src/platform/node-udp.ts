import dgram from "node:dgram";
import { lookup } from "node:dns";
import type { DialDatagrams } from "./platform.js";

export function nodeDialDatagrams(): DialDatagrams {
  let dials = 0;
  return (host, port, receive) => {
    const turn = dials++;
    let socket: dgram.Socket | undefined;
    let state: "opening" | "open" | "closed" = "opening";
    /** The newest packet from before the socket opened, so that the first probe is not lost. */
    let early: Uint8Array | undefined;
    // After any failure the lane stays down, and so gets another socket.
    lookup(host, { all: true }, (error, addresses) => {
      // Of a name's addresses, only some may be reachable, as on an IPv6-only network.
      const target = error ? undefined : addresses[turn % addresses.length];
      if (!target || state === "closed") return;
      socket = dgram.createSocket(target.family === 6 ? "udp6" : "udp4", receive);
      socket.on("error", () => undefined);
      socket.on("connect", () => {
        state = "open";
        if (early) socket?.send(early);
      });
      socket.connect(port, target.address);
    });
    return {
      send(packet) {
        if (state === "open") socket?.send(packet);
        else early = packet;
      },
      close() {
        state = "closed";
        socket?.close();
      },
    };
  };
}
