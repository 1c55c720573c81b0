// The frame, little-endian:
//
//   0 magic (2) | 2 version | 3 flags | 4 id | 8 sequence | 12 length | 16 CRC-32 | 20 envelope, body
//
// The envelope is a length byte, a varint mask and a varint for each set bit that has a value.
// A record of a batch is flags (1), id (4), a varint length, then envelope and body.

import { Reader, bigVarint, varint } from "./bytes.js";
import { crc32 } from "./crc32.js";

export const MAGIC = 0x474d;
export const WIRE_VERSION = 1;
export const HEADER_BYTES = 20;
export const BATCH_BYTES = 16_384;

export const Flag = { codec: 0x07, sealed: 0x08, fragment: 0x10, batch: 0x20, envelope: 0x40, reserved: 0x80 } as const;
export const Class = { control: 0, realtime: 1, soft: 2, notice: 3 } as const;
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
  settle: 0x903,
  laneReq: 0xa01,
  laneRsp: 0xa02,
} as const;

const Bit = { ack: 0x01, call: 0x02, error: 0x04, seat: 0x08, class: 0x10, key: 0x20, stamp: 0x40 } as const;

const NO_ENVELOPE = new Uint8Array(1);

/** An absent field and a zero are the same thing, but for the key. */
export interface Envelope {
  readonly ack?: number;
  readonly call?: number;
  readonly error?: boolean;
  readonly seat?: number;
  readonly class?: number;
  /** Unsigned, 64 bits. A realtime message without one is keyless. */
  readonly key?: bigint | undefined;
  readonly stamp?: number;
}

/** A message or one piece of it, whether it travels as a frame or as a record. */
export interface Packet extends Envelope {
  readonly id: number;
  readonly fragment?: boolean;
  /** The compression of the body, or 0. */
  readonly codec?: number;
  readonly sealed?: boolean;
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

/** Whether the id belongs to sessions, rooms or transfers. Evenstep's other modules travel as a game's do. */
export function isCore(id: number): boolean {
  return id >>> 24 === 0 || id >>> 24 === 240 || id >>> 24 === 241;
}

/** Whether the message is realtime or soft, and so has a stamp instead of a number. */
export function isLatest(message: Envelope): boolean {
  return message.class === Class.realtime || message.class === Class.soft;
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
  header.setUint8(3, flagsOf(frame, envelope));
  header.setUint32(4, frame.id, true);
  header.setUint32(8, frame.sequence, true);
  header.setUint32(12, bytes.length - HEADER_BYTES, true);
  header.setUint32(16, crc32(bytes.subarray(HEADER_BYTES)), true);
  return bytes;
}

export function encodeRecord(packet: Packet): Uint8Array {
  const envelope = encodeEnvelope(packet, 0);
  const head = [flagsOf(packet, envelope), 0, 0, 0, 0, ...varint(envelope.length + packet.body.length), ...envelope];
  const bytes = new Uint8Array(head.length + packet.body.length);
  bytes.set(head);
  bytes.set(packet.body, head.length);
  new DataView(bytes.buffer).setUint32(1, packet.id, true);
  return bytes;
}

function flagsOf({ codec = 0, sealed, fragment }: Packet, envelope: readonly number[]): number {
  return codec | (sealed ? Flag.sealed : 0) | (fragment ? Flag.fragment : 0) | (envelope.length > 0 ? Flag.envelope : 0);
}

function encodeEnvelope(envelope: Envelope, ack: number): number[] {
  const values: number[] = [];
  let mask = envelope.error ? Bit.error : 0;
  const put = (bit: number, bytes: number[]) => {
    mask |= bit;
    values.push(...bytes);
  };
  if (ack) put(Bit.ack, varint(ack));
  if (envelope.call) put(Bit.call, varint(envelope.call));
  if (envelope.seat) put(Bit.seat, varint(envelope.seat));
  if (envelope.class) put(Bit.class, varint(envelope.class));
  if (envelope.key !== undefined) put(Bit.key, bigVarint(envelope.key));
  if (envelope.stamp) put(Bit.stamp, varint(envelope.stamp));
  return mask === 0 ? [] : [values.length + 1, mask, ...values];
}

/** Splits what follows a header. It throws a RangeError if that is malformed. */
export function parseFrame(flags: number, id: number, sequence: number, content: Uint8Array): Frame {
  const packet = parsePacket(flags, id, content);
  const batch = (flags & Flag.batch) !== 0;
  if (batch !== (id === Id.batch)) throw new RangeError("the batch flag and the batch id go together");
  if (!batch) return { ...packet, sequence };
  if (flags & ~(Flag.batch | Flag.envelope)) throw new RangeError("a batch has a forbidden flag");
  if (packet.body.length > BATCH_BYTES) throw new RangeError("the batch is too long");
  return { ...packet, sequence, records: parseRecords(packet.body) };
}

/** Splits one or more records. It throws a RangeError if they are malformed. */
export function parseRecords(bytes: Uint8Array): Packet[] {
  const reader = new Reader(bytes);
  const records = [];
  do records.push(parseRecord(reader));
  while (!reader.done);
  return records;
}

function parseRecord(reader: Reader): Packet {
  const flags = reader.byte();
  if (flags & (Flag.batch | Flag.reserved)) throw new RangeError("a record has a forbidden flag");
  const record = parsePacket(flags, reader.uint32(), reader.take(reader.varint()));
  if (record.ack) throw new RangeError("a record has an ack");
  return record;
}

function parsePacket(flags: number, id: number, content: Uint8Array): Packet {
  const reader = new Reader(content);
  const bytes = flags & Flag.envelope ? reader.take(reader.byte()) : NO_ENVELOPE;
  const envelope = new Reader(bytes);
  envelope.varint();
  // Every known bit is in the first byte, and a mask over 2^53 would lose them as a number.
  const mask = bytes[0] ?? 0;
  const field = (bit: number) => (mask & bit ? envelope.varint() : 0);
  const packet = {
    id,
    codec: flags & Flag.codec,
    sealed: (flags & Flag.sealed) !== 0,
    fragment: (flags & Flag.fragment) !== 0,
    ack: field(Bit.ack),
    call: field(Bit.call),
    error: (mask & Bit.error) !== 0,
    seat: field(Bit.seat),
    class: field(Bit.class),
    key: mask & Bit.key ? envelope.bigVarint() : undefined,
    stamp: field(Bit.stamp),
    body: reader.rest(),
  };
  if (packet.class > Class.notice) throw new RangeError("the class is unknown");
  return packet;
}
