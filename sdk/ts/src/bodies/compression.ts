// A compressed body is the varint length of the original, then the codec's own format.

import { failure, hex, type EvenstepError } from "../errors.js";
import type { MessageOptions } from "../message.js";
import { Reader, concat, varint } from "../wire/bytes.js";
import { isCore, type Packet } from "../wire/frame.js";

const FLAGS = { lz4: 1, zstd: 2, zlib: 3, snappy: 4 } as const;

/** One of the protocol's compression formats. Neither method may keep its argument or reuse its result. */
export interface Compressor {
  readonly name: keyof typeof FLAGS;
  /** Without this, the client only receives the format. */
  compress?(body: Uint8Array): Uint8Array;
  /**
   * `size` is what the sender claims, and is within the limit on messages. This must throw rather
   * than take much more memory than that. A result of another length is refused.
   */
  inflate(data: Uint8Array, size: number): Uint8Array;
}

export function tooLarge(bytes: number, limit: number): EvenstepError {
  return failure("too_large", { bytes: `${bytes}`, limit: `${limit}` });
}

/** Compresses a message if that is called for and helps. A sealed body's length would tell of its contents. */
export function compress(message: Packet, choice: MessageOptions["compression"], compressor: Compressor | undefined): Packet {
  const size = message.body.length;
  const wanted = choice !== "never" && (choice === "from64" ? size >= 64 : size > 256);
  if (!wanted || message.sealed || isCore(message.id) || !compressor?.compress) return message;
  const body = concat([Uint8Array.from(varint(size)), compressor.compress(message.body)]);
  return body.length < size ? { ...message, codec: FLAGS[compressor.name], body } : message;
}

/** Returns the message with its original body, or throws `too_large` or `bad_body`. */
export function inflate(message: Packet, limit: number, agreed: Compressor | undefined): Packet {
  if (message.body.length > limit) throw tooLarge(message.body.length, limit);
  if (!message.codec) return message;
  const refusal = (cause: string, error?: unknown) => failure("bad_body", { id: hex(message.id), cause }, error);
  if (!agreed || message.codec !== FLAGS[agreed.name]) throw refusal("codec");
  const reader = new Reader(message.body);
  let size: number;
  let body: Uint8Array | undefined;
  try {
    size = reader.varint();
    if (size <= limit) body = agreed.inflate(reader.rest(), size);
  } catch (error) {
    throw refusal("compression", error);
  }
  if (size > limit) throw tooLarge(size, limit);
  if (body?.length !== size) throw refusal("compression");
  return { ...message, codec: 0, body };
}
