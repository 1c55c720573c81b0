import { create, type DescMessage, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import { schemaCodec, type Codec } from "./codec.js";
import { failure, hex } from "./errors.js";
import { Class, Kind, kindOf, type Packet } from "./wire/frame.js";

/** What a schema says about a message besides its id. */
export interface MessageOptions {
  /** The delivery that it needs. Only a notify may be other than `control`. */
  class?: "control" | "realtime" | "soft" | "notice" | "bulk";
  /**
   * The property, an integer or a boolean, that tells realtime or soft messages of one type apart.
   * Without it, each replaces the one before.
   */
  key?: string;
  /** No realtime message of this type replaces another. */
  keyless?: boolean;
  /** The default is to compress a body over 256 bytes. */
  compression?: "from64" | "never";
  sealed?: boolean;
  /** Of a request: its response is sealed, and so is the request. */
  responseSealed?: boolean;
  /** The schema version that added the message. */
  since?: number;
  /** Of a notify that only one side may send. */
  direction?: "toServer" | "toClient";
  /** Of a request: it is tried again after a system error. */
  idempotent?: boolean;
  /** How a protobuf schema is encoded. A hand-written codec ignores it. */
  codec?: "protobuf" | "json";
}

/** An encoded message for the hook that opens or joins a room. */
export interface Args {
  readonly id: number;
  readonly body: Uint8Array;
}

interface Sendable<T, Init> extends Codec<T, Init> {
  readonly id: number;
  readonly options: Readonly<MessageOptions>;
  /** @internal The key of a value, as 64 unsigned bits. */
  keyOf(init: Init): bigint;
  /** Encodes a value as the arguments of `join` or `createRoom`. */
  args(init: Init): Args;
}

/** A message that the server answers. */
export interface RequestType<Init, Rsp> extends Sendable<unknown, Init> {
  readonly kind: "request";
  readonly response: Pick<Codec<Rsp>, "decode">;
}

/** A message without an answer, in either direction. */
export interface NotifyType<T, Init = T> extends Sendable<T, Init> {
  readonly kind: "notify";
}

/** A room's state as one seat sees it. */
export interface ViewType<T> extends Pick<Codec<T>, "decode"> {
  readonly kind: "view";
  readonly id: number;
  readonly options: Readonly<MessageOptions>;
}

/** A protobuf schema or a hand-written codec. */
type Body = DescMessage | Codec<unknown, never>;
type Decoded<B extends Body> = B extends DescMessage ? MessageShape<B> : B extends Codec<infer T, never> ? T : never;
type Encoded<B extends Body> = B extends DescMessage
  ? MessageInitShape<B>
  : B extends Codec<unknown, infer Init>
    ? Init
    : never;

/** Defines a request and its response, each by a schema or a codec. */
export function defineRequest<Req extends Body, Rsp extends Body>(
  id: number,
  request: Req,
  response: Rsp,
  options?: MessageOptions,
): RequestType<Encoded<Req>, Decoded<Rsp>> {
  checkId(id, Kind.request, "request");
  return { kind: "request", ...sendable(id, request, options), response: codecOf(response, options) };
}

/** Defines a notify by a schema or a codec. */
export function defineNotify<B extends Body>(
  id: number,
  body: B,
  options?: MessageOptions,
): NotifyType<Decoded<B>, Encoded<B>> {
  checkId(id, Kind.notify, "notify");
  return { kind: "notify", ...sendable(id, body, options) };
}

/** Defines a view. It travels by protobuf field, so it takes no other codec. */
export function defineView<S extends DescMessage>(
  id: number,
  schema: S,
  options?: MessageOptions & { codec?: "protobuf" },
): ViewType<MessageShape<S>> {
  checkId(id, Kind.sync, "view");
  return { kind: "view", id, options: { ...options }, ...schemaCodec(schema, options?.codec) };
}

/** Encodes a request or a notify, not yet compressed or sealed. */
export function packetOf<Init>(type: Sendable<unknown, Init>, init: Init): Packet {
  const { class: name = "control", keyless, sealed = false, responseSealed = false } = type.options;
  if (name === "bulk") throw new TypeError(`${hex(type.id)} is a bulk message, which only a transfer can send`);
  checkDirection(type, "toServer");
  const key = (name === "realtime" || name === "soft") && !keyless ? type.keyOf(init) : undefined;
  return { id: type.id, class: Class[name], key, sealed: sealed || responseSealed, body: type.encode(init) };
}

/** Throws `wrong_direction` unless the type may travel that way. */
export function checkDirection({ id, options }: Pick<Sendable<unknown, never>, "id" | "options">, way: "toServer" | "toClient"): void {
  if ((options.direction ?? way) !== way) throw failure("wrong_direction", { id: hex(id) });
}

/** Throws unless the type can describe a transfer. */
export function checkBulk({ id, options }: Pick<Sendable<unknown, never>, "id" | "options">): void {
  if (options.class !== "bulk") throw new TypeError(`${hex(id)} cannot describe a transfer; that takes a notify of class bulk`);
  if (options.sealed) throw new TypeError(`${hex(id)} is sealed, but the bytes of a transfer never are; use TLS`);
}

function codecOf<B extends Body>(body: B, options?: MessageOptions): Codec<Decoded<B>, Encoded<B>> {
  const given: Body = body;
  return ("encode" in given ? given : schemaCodec(given, options?.codec)) as Codec<Decoded<B>, Encoded<B>>;
}

function sendable<B extends Body>(id: number, body: B, options: MessageOptions = {}): Sendable<Decoded<B>, Encoded<B>> {
  checkOptions(id, options);
  const codec = codecOf(body, options);
  const given: Body = body;
  const { key } = options;
  type Fields = Record<string, number | bigint | boolean | string | undefined>;
  // A schema may give the field a default other than 0.
  const unset = key === undefined || "encode" in given ? undefined : (create(given) as object as Fields)[key];
  return {
    id,
    options: { ...options },
    keyOf: (init) => BigInt.asUintN(64, BigInt(key === undefined ? 0 : ((init as Fields)[key] ?? unset ?? 0))),
    encode: (init) => codec.encode(init),
    decode: (body) => codec.decode(body),
    args: (init) => {
      if (options.sealed) throw new TypeError(`${hex(id)} is sealed, and the arguments of a room or a join never are`);
      return { id, body: new Uint8Array(codec.encode(init)) };
    },
  };
}

function checkOptions(id: number, { class: name = "control", key, keyless }: MessageOptions): void {
  if (name !== "control" && kindOf(id) !== Kind.notify) {
    throw new RangeError(`${hex(id)} cannot be ${name}; only a notify may be other than control`);
  }
  if (keyless && (name !== "realtime" || key !== undefined)) {
    throw new RangeError(`${hex(id)} cannot be keyless; only a realtime message without a key may be`);
  }
  if (key !== undefined && name !== "realtime" && name !== "soft") {
    throw new RangeError(`${hex(id)} cannot have a key; only a realtime or soft message may`);
  }
}

function checkId(id: number, kind: number, name: string): void {
  if (id !== id >>> 0) {
    throw new RangeError(`message id ${id} is not an unsigned 32-bit integer; write it in hex, or end a shift with >>> 0`);
  }
  if (kindOf(id) !== kind) {
    throw new RangeError(`message id ${hex(id)} cannot be a ${name}; its last byte must be ${kind}`);
  }
}
