import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat } from "./bytes.js";

interface Resume {
  sessionId: Uint8Array;
  attempt: bigint;
  epoch: bigint;
  received: bigint;
}

/** Proves a session's secret. WebCrypto would do, but plain-http pages and WeChat lack it. */
export function resumeProof(secret: Uint8Array, { sessionId, attempt, epoch, received }: Resume): Uint8Array {
  const label = Uint8Array.from("evenstep resume", (letter) => letter.charCodeAt(0));
  const counters = new DataView(new ArrayBuffer(24));
  [attempt, epoch, received].forEach((counter, i) => {
    counters.setBigUint64(8 * i, counter, true);
  });
  return hmac(sha256, secret, concat([label, sessionId, new Uint8Array(counters.buffer)]));
}
