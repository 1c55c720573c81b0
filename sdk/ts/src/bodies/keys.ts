// A sealed body is a varint counter, then the ciphertext and its tag. See "Sealing" in docs/protocol.md.

import { gcm } from "@noble/ciphers/aes.js";
import { Reader, concat, varint } from "../wire/bytes.js";
import { isLatest, isNumbered, type Packet } from "../wire/frame.js";
import type { Keys } from "./terms.js";

const SYSTEM_SERIES = 255;

function seriesOf(message: Packet): number {
  return isNumbered(message.id) ? (message.class ?? 0) : SYSTEM_SERIES;
}

/** Whether the message's stamp is its counter. Then the filter of stamps is what stops a replay. */
function isStamped(message: Packet): boolean {
  return isNumbered(message.id) && isLatest(message);
}

/** The AES-128-GCM keys of one end of a session, and their counters. */
export class SessionKeys implements Keys {
  /** The last counter of each series. */
  private readonly sent = new Map<number, number>();
  private readonly opened = new Map<number, number>();

  constructor(
    private readonly outward: Uint8Array,
    private readonly inward: Uint8Array,
  ) {}

  seal(message: Packet): Uint8Array {
    const series = seriesOf(message);
    const last = this.sent.get(series) ?? 0;
    const counter = isStamped(message) ? (message.stamp ?? 0) : last + 1;
    if (counter <= last) throw new RangeError("sealing a stamp twice would give the key away");
    this.sent.set(series, counter);
    return concat([Uint8Array.from(varint(counter)), cipher(this.outward, message, counter).encrypt(message.body)]);
  }

  open(message: Packet): Uint8Array | undefined {
    const series = seriesOf(message);
    const reader = new Reader(message.body);
    try {
      const counter = reader.varint();
      const fresh = isStamped(message) ? counter === message.stamp : counter > (this.opened.get(series) ?? 0);
      if (!fresh || message.codec) return undefined;
      const body = cipher(this.inward, message, counter).decrypt(reader.rest());
      this.opened.set(series, counter);
      return body;
    } catch {
      return undefined;
    }
  }
}

function cipher(key: Uint8Array, message: Packet, counter: number) {
  const nonce = new DataView(new ArrayBuffer(12));
  nonce.setUint32(0, seriesOf(message), true);
  nonce.setBigUint64(4, BigInt(counter), true);
  const data = new DataView(new ArrayBuffer(38));
  data.setUint32(0, message.id, true);
  data.setUint8(4, message.error ? 1 : 0);
  data.setUint8(5, message.key === undefined ? 0 : 1);
  [message.call, message.seat, message.key, message.stamp].forEach((value, i) => {
    data.setBigUint64(6 + 8 * i, BigInt(value ?? 0), true);
  });
  return gcm(key, new Uint8Array(nonce.buffer), new Uint8Array(data.buffer));
}
