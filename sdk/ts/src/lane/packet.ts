// A packet of the lane, little-endian:
//
//   0      1         5               13
//   | 0x05 | lane id | packet number | flags ack? challenge? response? fragment? payload | tag
//                                    \----------------- encrypted ----------------------/

import { gcm } from "@noble/ciphers/aes.js";
import { Reader, concat, varint } from "../wire/bytes.js";

export const MAX_PAYLOAD_BYTES = 1080;
const MAX_PACKET_BYTES = 1150;
const MIN_PACKET_BYTES = 30;
const HEADER_BYTES = 13;
const PACKET_TYPE = 0x05;
const DELAY_UNITS_PER_MS = 10;
/** Keeps an acknowledgement's delay to three bytes. */
const MAX_DELAY_UNITS = 2 ** 21 - 1;

const Flag = { asks: 0x01, ack: 0x02, challenge: 0x04, response: 0x08, fragment: 0x10 } as const;

export interface Header {
  readonly laneId: number;
  readonly number: number;
}

export interface Ack {
  readonly highest: number;
  /** Bit i stands for the number i + 1 below the highest. */
  readonly below: number;
  readonly delayMs: number;
}

export interface Piece {
  readonly group: number;
  readonly index: number;
  readonly count: number;
}

/** A packet's plaintext. */
export interface Contents {
  readonly asks: boolean;
  readonly ack?: Ack | undefined;
  readonly challenge?: Uint8Array | undefined;
  readonly response?: Uint8Array | undefined;
  readonly piece?: Piece | undefined;
  readonly payload: Uint8Array;
}

/** Returns what a packet claims to be, unless its length or first byte is wrong. */
export function parseHeader(packet: Uint8Array): Header | undefined {
  if (packet.length < MIN_PACKET_BYTES || packet.length > MAX_PACKET_BYTES) return undefined;
  const reader = new Reader(packet);
  if (reader.byte() !== PACKET_TYPE) return undefined;
  return { laneId: reader.uint32(), number: reader.uint32() + reader.uint32() * 2 ** 32 };
}

export function encrypt(key: Uint8Array, { laneId, number }: Header, plaintext: Uint8Array): Uint8Array {
  const header = Uint8Array.of(PACKET_TYPE, ...uint32(laneId), ...uint32(number), ...uint32(number / 2 ** 32));
  return concat([header, cipher(key, header).encrypt(plaintext)]);
}

/** Returns the plaintext in memory of its own, unless the tag is wrong. */
export function decrypt(key: Uint8Array, packet: Uint8Array): Uint8Array | undefined {
  try {
    return cipher(key, packet.subarray(0, HEADER_BYTES)).decrypt(packet.subarray(HEADER_BYTES));
  } catch {
    return undefined;
  }
}

export function encodeContents({ asks, ack, challenge, response, piece, payload }: Contents): Uint8Array {
  const fields: number[] = [];
  let flags = asks ? Flag.asks : 0;
  const put = (flag: number, bytes: Iterable<number>) => {
    flags |= flag;
    fields.push(...bytes);
  };
  if (ack) {
    const delay = Math.min(Math.floor(ack.delayMs * DELAY_UNITS_PER_MS), MAX_DELAY_UNITS);
    put(Flag.ack, [...varint(ack.highest), ...uint32(ack.below), ...varint(delay)]);
  }
  if (challenge) put(Flag.challenge, challenge);
  if (response) put(Flag.response, response);
  if (piece) put(Flag.fragment, [...uint32(piece.group), piece.index, piece.count]);
  return concat([Uint8Array.of(flags, ...fields), payload]);
}

/** It throws a RangeError if the plaintext is malformed. */
export function parseContents(plaintext: Uint8Array): Contents {
  const reader = new Reader(plaintext);
  const flags = reader.byte();
  if (flags >= 2 * Flag.fragment) throw new RangeError("a packet has an unknown flag");
  const contents = {
    asks: (flags & Flag.asks) !== 0,
    ack:
      flags & Flag.ack
        ? { highest: reader.varint(), below: reader.uint32(), delayMs: reader.varint() / DELAY_UNITS_PER_MS }
        : undefined,
    challenge: flags & Flag.challenge ? reader.take(8) : undefined,
    response: flags & Flag.response ? reader.take(8) : undefined,
    piece: flags & Flag.fragment ? { group: reader.uint32(), index: reader.byte(), count: reader.byte() } : undefined,
    payload: reader.rest(),
  };
  if (contents.payload.length > MAX_PAYLOAD_BYTES) throw new RangeError("a packet's payload is too long");
  return contents;
}

function cipher(key: Uint8Array, header: Uint8Array) {
  const nonce = new Uint8Array(12);
  nonce.set(header.subarray(5), 4);
  return gcm(key, nonce, header);
}

function uint32(value: number): number[] {
  return [value & 0xff, (value >>> 8) & 0xff, (value >>> 16) & 0xff, value >>> 24];
}
