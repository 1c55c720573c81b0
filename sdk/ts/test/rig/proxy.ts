import { once } from "node:events";
import net from "node:net";

/** A TCP proxy on loopback that cuts connections. */
export class Proxy {
  /** How many bytes the next connection carries in one direction before it is cut. */
  budget = () => Infinity;
  private readonly sockets = new Set<net.Socket>();
  private readonly listener = net.createServer((near) => this.accept(near));

  /** Without a target, connections are refused. */
  constructor(public target: string | undefined) {}

  async listen(): Promise<string> {
    await once(this.listener.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.listener.address() as net.AddressInfo).port}`;
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  close(): void {
    this.listener.close();
    this.cut();
  }

  private accept(near: net.Socket): void {
    if (!this.target) {
      near.destroy();
      return;
    }
    const far = net.connect(Number(this.target.split(":")[1]), "127.0.0.1");
    this.relay(near, far);
    this.relay(far, near);
  }

  private relay(from: net.Socket, to: net.Socket): void {
    let left = this.budget();
    this.sockets.add(from.setNoDelay());
    from.on("data", (bytes) => {
      to.write(bytes.subarray(0, left));
      left -= bytes.length;
      if (left <= 0) from.destroy();
    });
    // A reset is one more kind of cut, and "close" follows it.
    from.on("error", () => undefined);
    from.on("close", () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
  }
}
