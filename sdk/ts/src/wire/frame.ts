// The frame, little-endian:
//
//   0 magic (2) | 2 version | 3 flags | 4 id | 8 sequence | 12 length | 16 CRC-32 | 20 envelope, body
//
// The envelope is a length byte, a varint mask and a varint for each set bit that has a value.
// A record of a batch is flags (1), id (4), a varint length, then envelope and body.

import { Reader, varint } from "./bytes.js";
import { crc32 } from "./crc32.js";

export const MAGIC = 0x474d;
export const WIRE_VERSION = 1;
export const HEADER_BYTES = 20;
export const BATCH_BYTES = 16_384;

export const Flag = { fragment: 0x10, batch: 0x20, envelope: 0x40 } as const;
export const Kind = { request: 1, response: 2, notify: 3, sync: 4 } as const;

/** The ids of module 0. */
export const Id = {
  helloReq: 0x201,
  helloRsp: 0x202,
  loginReq: 0x301,
  loginRsp: 0x302,
  resumeReq: 0x401,
  resumeRsp: 0x402,
  heartbeat: 0x503,
  ack: 0x603,
  close: 0x703,
  batch: 0x803,
} as const;

const Bit = { ack: 0x01, call: 0x02, error: 0x04, seat: 0x08 } as const;

/** An absent field and a zero are the same thing. */
export interface Envelope {
  readonly ack?: number;
  readonly call?: number;
  readonly error?: boolean;
  readonly seat?: number;
}

/** A message or one piece of it, whether it travels as a frame or as a record. */
export interface Packet extends Envelope {
  readonly id: number;
  readonly fragment?: boolean;
  readonly body: Uint8Array;
}

export interface Frame extends Packet {
  /** As in the header: see `shorten`. */
  readonly sequence: number;
  /** Only in a batch. */
  readonly records?: readonly Packet[];
}

export function kindOf(id: number): number {
  return id & 0xff;
}

export function isNumbered(id: number): boolean {
  return id >>> 24 !== 0;
}

/** Fits a number into the header's 32 bits without ever giving 0. */
export function shorten(number: number): number {
  return ((number - 1) % 0xffffffff) + 1;
}

/** What a packet counts for against a queue's limit, on both sides. */
export function recordSize(packet: Packet): number {
  const length = encodeEnvelope(packet, 0).length + packet.body.length;
  return 5 + varint(length).length + length;
}

export function encodeFrame(frame: Frame, ack = frame.ack ?? 0): Uint8Array {
  const envelope = encodeEnvelope(frame, ack);
  const bytes = new Uint8Array(HEADER_BYTES + envelope.length + frame.body.length);
  bytes.set(envelope, HEADER_BYTES);
  bytes.set(frame.body, HEADER_BYTES + envelope.length);
  const header = new DataView(bytes.buffer);
  header.setUint16(0, MAGIC, true);
  header.setUint8(2, WIRE_VERSION);
  header.setUint8(3, (envelope.length > 0 ? Flag.envelope : 0) | (frame.fragment ? Flag.fragment : 0));
  header.setUint32(4, frame.id, true);
  header.setUint32(8, frame.sequence, true);
  header.setUint32(12, bytes.length - HEADER_BYTES, true);
  header.setUint32(16, crc32(bytes.subarray(HEADER_BYTES)), true);
  return bytes;
}

function encodeEnvelope({ call, error, seat }: Envelope, ack: number): number[] {
  const mask = (ack ? Bit.ack : 0) | (call ? Bit.call : 0) | (error ? Bit.error : 0) | (seat ? Bit.seat : 0);
  if (mask === 0) return [];
  const bytes = [0, mask];
  for (const value of [ack, call, seat]) if (value) bytes.push(...varint(value));
  bytes[0] = bytes.length - 1;
  return bytes;
}

/** Splits what follows a header. It throws a RangeError if that is malformed. */
export function parseFrame(flags: number, id: number, sequence: number, content: Uint8Array): Frame {
  const packet = parsePacket(flags, id, content);
  const batch = (flags & Flag.batch) !== 0;
  if (batch !== (id === Id.batch)) throw new RangeError("the batch flag and the batch id go together");
  if (!batch) return { ...packet, sequence };
  if (packet.fragment) throw new RangeError("a batch cannot be a fragment");
  if (packet.body.length > BATCH_BYTES) throw new RangeError("the batch is too long");
  const reader = new Reader(packet.body);
  const records = [];
  do records.push(parseRecord(reader));
  while (!reader.done);
  return { ...packet, sequence, records };
}

function parseRecord(reader: Reader): Packet {
  const flags = reader.byte();
  if (flags & ~(Flag.fragment | Flag.envelope)) throw new RangeError("a record has a forbidden flag");
  const record = parsePacket(flags, reader.uint32(), reader.take(reader.varint()));
  if (record.ack) throw new RangeError("a record has an ack");
  return record;
}

function parsePacket(flags: number, id: number, content: Uint8Array): Packet {
  const fragment = (flags & Flag.fragment) !== 0;
  if (!(flags & Flag.envelope)) return { id, fragment, ack: 0, call: 0, error: false, seat: 0, body: content };
  const reader = new Reader(content);
  const bytes = reader.take(reader.byte());
  const envelope = new Reader(bytes);
  envelope.varint();
  // Every known bit is in the first byte, and a mask over 2^53 would lose them as a number.
  const mask = bytes[0] ?? 0;
  const ack = mask & Bit.ack ? envelope.varint() : 0;
  const call = mask & Bit.call ? envelope.varint() : 0;
  const seat = mask & Bit.seat ? envelope.varint() : 0;
  return { id, fragment, ack, call, error: (mask & Bit.error) !== 0, seat, body: reader.rest() };
}
