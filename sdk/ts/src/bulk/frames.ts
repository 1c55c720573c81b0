// The two unnumbered frames of a transfer. docs/bulk.md is the specification.

import { failure, type EvenstepError } from "../errors.js";
import { Reader, concat, varint } from "../wire/bytes.js";

export const DATA_ID = 0xb03;
export const ACK_ID = 0xc03;

/** How many transfers of one direction may be open. */
export const MAX_OPEN = 4;
/** How many bytes of a transfer may have left without having been read. */
export const WINDOW = 512 * 1024;
export const MAX_CHUNK = 16_000;
/** A shorter chunk is charged to the receiver's budget. */
export const SHORT_CHUNK = 256;

/** | transfer | offset | bytes */
export interface Chunk {
  readonly transfer: number;
  readonly offset: number;
  readonly bytes: Uint8Array;
}

/** | transfer | received | limit | time_us | */
export interface Ack {
  readonly transfer: number;
  readonly received: number;
  readonly limit: number;
  readonly timeUs: number;
}

export const badChunk = (): EvenstepError => failure("protocol", { cause: "transfer data" });
export const badAck = (): EvenstepError => failure("protocol", { cause: "transfer ack" });

export function encodeChunk({ transfer, offset, bytes }: Chunk): Uint8Array {
  return concat([Uint8Array.from([transfer, offset].flatMap(varint)), bytes]);
}

export function encodeAck({ transfer, received, limit, timeUs }: Ack): Uint8Array {
  return Uint8Array.from([transfer, received, limit, timeUs].flatMap(varint));
}

/** Throws `protocol`, as does `parseAck`. */
export function parseChunk(body: Uint8Array): Chunk {
  const reader = new Reader(body);
  const next = () => exactNumber(reader, badChunk);
  const chunk = { transfer: next(), offset: next(), bytes: reader.rest() };
  if (chunk.bytes.length === 0 || chunk.bytes.length > MAX_CHUNK) throw badChunk();
  return chunk;
}

export function parseAck(body: Uint8Array): Ack {
  const reader = new Reader(body);
  const next = () => exactNumber(reader, badAck);
  const ack = { transfer: next(), received: next(), limit: next(), timeUs: next() };
  if (ack.limit < ack.received || ack.limit > ack.received + WINDOW) throw badAck();
  return ack;
}

function exactNumber(reader: Reader, refusal: () => EvenstepError): number {
  let value;
  try {
    value = reader.varint();
  } catch {
    throw refusal();
  }
  if (!Number.isSafeInteger(value)) throw refusal();
  return value;
}
