// The entry point of sealing, which is apart so that only a game that pins a key bundles the curve.

import { base64Decode } from "@bufbuild/protobuf/wire";
import { sha256 } from "@noble/hashes/sha2.js";
import { randomBytes } from "@noble/hashes/utils.js";
import { ascii, setUpSender } from "./bodies/hpke.js";
import { SessionKeys } from "./bodies/keys.js";
import type { Sealing } from "./bodies/terms.js";
import { concat } from "./wire/bytes.js";

const KEY_BYTES = 32;

/**
 * Returns the `sealing` option of a client.
 *
 * @param secureRandom Gives fresh secret bytes for each login. The default is
 * `crypto.getRandomValues`; where that is missing, the client stops as `sealing_required`.
 */
export function createSealing(secureRandom: (length: number) => Uint8Array = randomBytes): Sealing {
  return (serverKey) => {
    const key = decodeKey(serverKey);
    return () => {
      const seed = secureRandom(KEY_BYTES);
      // The second test catches a buffer that an asynchronous source has yet to fill.
      if (seed.length !== KEY_BYTES || seed.every((byte) => byte === seed[0])) {
        throw new RangeError(`the random source did not give ${KEY_BYTES} random bytes`);
      }
      const sender = setUpSender(key, ascii("evenstep seal"), seed);
      return {
        sealKeyId: sha256(key).subarray(0, 4),
        sealEnc: sender.enc,
        finish(helloReq, helloRsp) {
          const secret = sender.export(sha256(concat([sha256(helloReq), sha256(helloRsp)])));
          return new SessionKeys(secret.slice(0, 16), secret.slice(16));
        },
      };
    };
  };
}

function decodeKey(given: Uint8Array | string): Uint8Array {
  let key: Uint8Array | undefined;
  try {
    key = typeof given === "string" ? base64Decode(given) : new Uint8Array(given);
  } catch {
    // The advice below fits this too.
  }
  if (key?.length !== KEY_BYTES) throw new TypeError("serverKey must be the 32 bytes of an X25519 public key, or their base64");
  return key;
}
