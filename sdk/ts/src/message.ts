import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { schemaCodec, type Codec } from "./codec.js";
import { hex } from "./errors.js";
import { Kind, kindOf } from "./wire/frame.js";

/** What a schema says about a message besides its id. */
export interface MessageOptions {
  /** The delivery that it needs. Every class travels as `control`, whose promise covers the others. */
  class?: "control" | "realtime" | "soft" | "notice" | "bulk";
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
  return { kind: "request", ...sendable(id, codecOf(request, options)), response: codecOf(response, options) };
}

/** Defines a notify by a schema or a codec. */
export function defineNotify<B extends Body>(
  id: number,
  body: B,
  options?: MessageOptions,
): NotifyType<Decoded<B>, Encoded<B>> {
  checkId(id, Kind.notify, "notify");
  return { kind: "notify", ...sendable(id, codecOf(body, options)) };
}

/** Defines a view. It travels by protobuf field, so it takes no other codec. */
export function defineView<S extends DescMessage>(
  id: number,
  schema: S,
  options?: MessageOptions & { codec?: "protobuf" },
): ViewType<MessageShape<S>> {
  checkId(id, Kind.sync, "view");
  return { kind: "view", id, ...schemaCodec(schema, options?.codec) };
}

function codecOf<B extends Body>(body: B, options?: MessageOptions): Codec<Decoded<B>, Encoded<B>> {
  const given: Body = body;
  return ("encode" in given ? given : schemaCodec(given, options?.codec)) as Codec<Decoded<B>, Encoded<B>>;
}

function sendable<T, Init>(id: number, codec: Codec<T, Init>): Sendable<T, Init> {
  return {
    id,
    encode: (init) => codec.encode(init),
    decode: (body) => codec.decode(body),
    args: (init) => ({ id, body: new Uint8Array(codec.encode(init)) }),
  };
}

function checkId(id: number, kind: number, name: string): void {
  if (id !== id >>> 0) {
    throw new RangeError(`message id ${id} is not an unsigned 32-bit integer; write it in hex, or end a shift with >>> 0`);
  }
  if (kindOf(id) !== kind) {
    throw new RangeError(`message id ${hex(id)} cannot be a ${name}; its last byte must be ${kind}`);
  }
}
