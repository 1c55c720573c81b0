import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { TestContext } from "node:test";

/** A TCP proxy on loopback that can fail as a network does. */
export class Proxy {
  /** How many chunks have been swallowed, towards the server and towards the browser. */
  readonly swallowed = { up: 0, down: 0 };
  /** Each way. Set it before the first connection. */
  delayMs = 0;
  private mode: "open" | "swallowing" | "cut" = "open";
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((socket) => this.accept(socket));

  private constructor(public target: number) {}

  static async start(t: TestContext, target: number): Promise<Proxy> {
    const proxy = new Proxy(target);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      for (const socket of proxy.sockets) socket.destroy();
      proxy.server.close();
    });
    return proxy;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  /** Loses bytes that both ends believe sent. Follow it with `cut`. */
  swallow(): void {
    this.mode = "swallowing";
  }

  /** Resets every connection, and each new one until `restore`. */
  cut(): void {
    this.mode = "cut";
    for (const socket of this.sockets) {
      // Node cannot reset a socket that is shutting down, and then never exits.
      if (socket.writableEnded) socket.destroy();
      else socket.resetAndDestroy();
    }
  }

  restore(): void {
    this.mode = "open";
  }

  /** Timers of one length fire in order. */
  private later(pass: () => void): void {
    if (this.delayMs > 0) setTimeout(pass, this.delayMs);
    else pass();
  }

  private accept(browser: Socket): void {
    if (this.mode === "cut") {
      browser.resetAndDestroy();
      return;
    }
    const server = connect(this.target, "127.0.0.1");
    for (const [from, to, direction] of [[browser, server, "up"], [server, browser, "down"]] as const) {
      this.sockets.add(from);
      from.setNoDelay();
      from.on("data", (chunk) => (this.mode === "open" ? this.later(() => to.write(chunk)) : this.swallowed[direction]++));
      from.on("error", () => to.destroy());
      from.on("close", () => {
        this.sockets.delete(from);
        this.later(() => to.end());
      });
    }
  }
}
