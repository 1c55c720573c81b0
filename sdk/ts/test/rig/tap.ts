import { once } from "node:events";
import net from "node:net";
import type { TestContext } from "node:test";
import { Client, type ClientOptions, type Events, type NotifyType } from "@evenstep/client";
import { Decoder } from "../../src/wire/decoder.js";
import { encodeFrame, type Frame, type Packet } from "../../src/wire/frame.js";

export type Direction = "up" | "down";

/** A proxy on loopback that reads every frame, as one that ends TLS could, and may alter it. */
export class Tap {
  /** The frames and records that came, unaltered. */
  readonly seen: Record<Direction, Packet[]> = { up: [], down: [] };
  /** Returns what goes on in place of a frame or record. The checksum is made to fit. */
  alter: (packet: Packet, direction: Direction) => Packet = (packet) => packet;
  private readonly sockets = new Set<net.Socket>();

  constructor(
    private readonly t: TestContext,
    public target: string,
  ) {}

  /** Returns a client that goes through the tap and has yet to connect. */
  async client(options: Partial<ClientOptions> = {}): Promise<Client> {
    const listener = net.createServer((near) => {
      const far = net.connect(Number(this.target.split(":")[1]), "127.0.0.1");
      this.relay(near, far, "up");
      this.relay(far, near, "down");
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const client = new Client({ url: `tcp://127.0.0.1:${(listener.address() as net.AddressInfo).port}`, noLane: true, ...options });
    this.t.after(() => {
      client.close();
      listener.close();
    });
    return client;
  }

  /** Alters only the next packet with this id. */
  alterNext(id: number, direction: Direction, change: (packet: Packet) => Partial<Packet>): void {
    const before = this.alter;
    let spent = false;
    this.alter = (packet, way) => {
      if (spent || packet.id !== id || way !== direction) return before(packet, way);
      spent = true;
      return { ...packet, ...change(packet) };
    };
  }

  /** Whether any body, in either direction, has held this text. */
  saw(text: string): boolean {
    return [...this.seen.up, ...this.seen.down].some(({ body }) => Buffer.from(body).includes(text));
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private relay(from: net.Socket, to: net.Socket, direction: Direction): void {
    const decoder = new Decoder();
    decoder.allow(1 << 20);
    const pass = (packet: Packet) => {
      this.seen[direction].push(packet);
      return this.alter(packet, direction);
    };
    // The records of a batch go on as frames.
    const rewrite = ({ records, sequence, ...whole }: Frame) =>
      (records ?? [whole]).map((packet, i) => encodeFrame({ ...pass(packet), sequence: sequence && sequence + i }, whole.ack));
    this.sockets.add(from.setNoDelay());
    from.on("data", (bytes) => {
      decoder.push(bytes);
      for (let frame; !from.destroyed && (frame = decoder.next()); ) to.write(Buffer.concat(rewrite(frame)));
    });
    // A reset is one more kind of cut, and "close" follows it.
    from.on("error", () => undefined);
    from.on("close", () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
  }
}

export function flipLastBit({ body }: Packet): { body: Uint8Array } {
  return { body: body.map((byte, i) => (i === body.length - 1 ? byte ^ 1 : byte)) };
}

export function nextEvent<E extends keyof Events>(client: Client, name: E): Promise<Events[E]> {
  return new Promise((resolve) => client.on(name, (...args) => resolve(args)));
}

export function nextMessage<T>(client: Client, type: NotifyType<T, never>): Promise<T> {
  return new Promise((resolve) => client.on(type, resolve));
}
