// Serves the benchmarks with Colyseus, set up as cheaply as it allows: raw
// bytes, a numbered message type and no state to patch.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";

import { Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

const MESSAGE = 1;

const { values: flags } = parseArgs({
  options: {
    mode: { type: "string", default: "echo" },
    tick: { type: "string", default: "66.667ms" },
    heartbeat: { type: "string", default: "5000ms" },
  },
});

class Bench extends Room {
  override maxClients = 100;

  override onCreate(): void {
    this.patchRate = 0;
    switch (flags.mode) {
      case "echo":
        this.onMessage<Uint8Array>(MESSAGE, (client, payload) => {
          client.sendBytes(MESSAGE, payload);
        });
        break;
      case "fanout":
        this.onMessage<Uint8Array>(MESSAGE, (client, payload) => {
          this.broadcastBytes(MESSAGE, payload, { except: client });
        });
        break;
      case "batched":
        this.batchByHand();
        break;
    }
  }

  private batchByHand(): void {
    let said: Uint8Array[] = [];
    this.onMessage<Uint8Array>(MESSAGE, (_client, payload) => {
      said.push(payload);
    });
    this.setSimulationInterval(() => {
      if (said.length > 0) {
        this.broadcastBytes(MESSAGE, Buffer.concat(said), {});
        said = [];
      }
    }, parseFloat(flags.tick));
  }
}

const http = createServer();
const server = new Server({
  transport: new WebSocketTransport({ server: http, pingInterval: parseFloat(flags.heartbeat) }),
  greet: false,
});
server.define("bench", Bench);
await server.listen(0, "127.0.0.1");

const { address, port } = http.address() as AddressInfo;
process.stdout.write(`${address}:${String(port)}\n`);
