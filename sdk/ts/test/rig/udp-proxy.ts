import dgram from "node:dgram";
import { once } from "node:events";

/** A UDP proxy on loopback, which can go silent as a firewall does. */
export class UdpProxy {
  blocked = false;
  private readonly near = dgram.createSocket("udp4");
  /** One for each port that has sent. */
  private readonly far = new Map<number, dgram.Socket>();

  constructor(target: string) {
    this.near.on("message", (packet, { port }) => {
      if (!this.blocked) this.socketFor(port).send(packet, Number(target.split(":")[1]), "127.0.0.1");
    });
  }

  async listen(): Promise<string> {
    await once(this.near.bind(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${this.near.address().port}`;
  }

  close(): void {
    for (const socket of [this.near, ...this.far.values()]) socket.close();
  }

  private socketFor(port: number): dgram.Socket {
    let socket = this.far.get(port);
    if (!socket) {
      socket = dgram.createSocket("udp4", (packet) => {
        if (!this.blocked) this.near.send(packet, port, "127.0.0.1");
      });
      this.far.set(port, socket.bind(0, "127.0.0.1"));
    }
    return socket;
  }
}
