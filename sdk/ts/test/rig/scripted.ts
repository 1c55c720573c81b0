// A client whose server is played, frame by frame, by the test.

import assert from "node:assert/strict";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Client, Codes, defineNotify, defineRequest, defineView, jsonCodec, rawCodec } from "../../src/core.js";
import type { ClientOptions, SocketEvents, Storage } from "../../src/core.js";
import { ErrorSchema } from "../../src/gen/error_pb.js";
import { RoomInfoSchema } from "../../src/gen/room_pb.js";
import { CloseSchema, HelloRspSchema, LoginRspSchema, ResumeRspSchema } from "../../src/gen/session_pb.js";
import { Decoder } from "../../src/wire/decoder.js";
import { Id, encodeFrame, type Envelope, type Frame } from "../../src/wire/frame.js";
import { FakeClock, settle } from "./fake-clock.js";
import { pattern, seeded } from "./seeded.js";

export const Echo = defineRequest(0x01000101, jsonCodec<string>(), jsonCodec<string>());
export const Say = defineNotify(0x01000203, jsonCodec<string>());
export const Blob = defineNotify(0x01000303, rawCodec);
export const Board = defineView(0x01000404, RoomInfoSchema);

export const SERVER_TIME_MS = 1_800_000_000_000;
export const identity = { sessionId: pattern(16), secret: pattern(32), userId: "ann" };

export function encode<S extends DescMessage>(schema: S, init: MessageInitShape<S>): Uint8Array {
  return toBinary(schema, create(schema, init));
}

export function reason(name: keyof typeof Codes) {
  return { code: Codes[name], key: `evenstep.${name}` };
}

/** The server's end of one connection. */
export class Link {
  readonly writes: Uint8Array[] = [];
  closed = false;
  /** The last number that the server sent. */
  sequence = 0;
  private readonly decoder = new Decoder();
  private frames: Frame[] = [];

  constructor(
    readonly url: string,
    readonly events: SocketEvents,
  ) {}

  send(bytes: Uint8Array): void {
    assert.ok(!this.closed, "a write after close");
    this.writes.push(bytes);
    this.decoder.push(bytes);
    for (let frame; (frame = this.decoder.next()); ) this.frames.push(frame);
  }

  close(): void {
    this.closed = true;
  }

  /** Returns what the client wrote since the last look. */
  async take(): Promise<Frame[]> {
    await settle();
    const frames = this.frames;
    this.frames = [];
    return frames;
  }

  /** As `take`, but only the last message with this id, which must exist. */
  async read<S extends DescMessage>(id: number, schema: S): Promise<MessageShape<S>> {
    const frame = (await this.take()).findLast((each) => each.id === id);
    assert.ok(frame, `the client did not send 0x${id.toString(16)}`);
    return fromBinary(schema, frame.body);
  }

  control(id: number, body: Uint8Array = new Uint8Array(0), envelope: Envelope = {}): void {
    this.events.data(encodeFrame({ id, sequence: 0, body, ...envelope }));
  }

  push(id: number, body: Uint8Array, envelope: Envelope & { fragment?: boolean } = {}): void {
    this.events.data(encodeFrame({ id, sequence: ++this.sequence, body, ...envelope }));
  }

  async hello(init: MessageInitShape<typeof HelloRspSchema> = {}): Promise<void> {
    this.events.open();
    await settle();
    const hello = create(HelloRspSchema, {
      version: 1,
      heartbeatIntervalMs: 5000,
      heartbeatTimeoutMs: 15_000,
      maxMessageBytes: 50_000,
      maxQueuedBytes: 100_000,
      timeUs: BigInt(SERVER_TIME_MS * 1000),
    });
    this.control(Id.helloRsp, toBinary(HelloRspSchema, Object.assign(hello, init)));
  }

  loggedIn(init: Pick<MessageInitShape<typeof LoginRspSchema>, "credential" | "seats"> = {}): void {
    this.control(Id.loginRsp, encode(LoginRspSchema, { ...identity, ...init }));
  }

  resumed(init: MessageInitShape<typeof ResumeRspSchema> = {}): void {
    this.control(Id.resumeRsp, encode(ResumeRspSchema, init));
  }

  sessionGone(): void {
    this.control(Id.resumeRsp, encode(ErrorSchema, reason("no_session")), { error: true });
  }

  refuse(name: keyof typeof Codes, final: boolean, args: Record<string, string> = {}): void {
    this.control(Id.close, encode(CloseSchema, { reason: { ...reason(name), args }, final }));
  }
}

export function memoryStorage(items = new Map<string, string>()): Storage {
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

export class Script {
  readonly clock = new FakeClock();
  readonly links: Link[] = [];
  /** Every event but retries and errors, as text. */
  readonly log: string[] = [];
  readonly errors: unknown[] = [];
  readonly client: Client;

  constructor(options: Partial<ClientOptions> = {}) {
    this.client = new Client({
      url: "a",
      random: seeded(1),
      logError: (error) => this.errors.push(error),
      ...options,
      clock: this.clock,
      dial: (url, events) => {
        if (url.startsWith("bad")) throw new SyntaxError("not a URL");
        this.links.push(new Link(url, events));
        return this.link;
      },
    });
    const note = (...words: (string | number | undefined)[]) => this.log.push(words.join(" ").trim());
    this.client.on("state", (state, why) => note(state, why?.key));
    this.client.on("resync", () => note("resync"));
    this.client.on("joined", (seat) => note("joined", seat.number));
    this.client.on("left", (seat, why) => note("left", seat.number, why.key));
  }

  /** The newest connection. */
  get link(): Link {
    const link = this.links.at(-1);
    assert.ok(link, "the client has not dialled");
    return link;
  }

  /** Logs in, and forgets the frames and events of that. */
  async connect(login: Parameters<Link["loggedIn"]>[0] = {}): Promise<this> {
    const connected = this.client.connect();
    await this.link.hello();
    this.link.loggedIn(login);
    await connected;
    await this.link.take();
    this.log.length = 0;
    return this;
  }

  /** Cuts the connection and takes the next one as far as hello. */
  async cut(): Promise<Link> {
    const old = this.link;
    old.events.close();
    while (this.link === old) await this.clock.advance(50);
    await this.link.hello();
    return this.link;
  }
}
