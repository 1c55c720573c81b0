// The sender's side of HPKE (RFC 9180) in base mode, with DHKEM(X25519, HKDF-SHA256), HKDF-SHA256
// and the export-only AEAD. The libraries of whole HPKE are asynchronous, so this composes it.

import { x25519 } from "@noble/curves/ed25519.js";
import { expand, extract } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat } from "../wire/bytes.js";

const SIZE = 32;
const NOTHING = new Uint8Array(0);

export const ascii = (text: string): Uint8Array => Uint8Array.from(text, (letter) => letter.charCodeAt(0));

/** Section 4's LabeledExtract and LabeledExpand for one suite id. */
function labeled(suite: string) {
  const prefix = (label: string) => ascii(`HPKE-v1${suite}${label}`);
  return {
    extract: (salt: Uint8Array, label: string, ikm: Uint8Array) => extract(sha256, concat([prefix(label), ikm]), salt),
    expand: (prk: Uint8Array, label: string, info: Uint8Array) =>
      expand(sha256, prk, concat([Uint8Array.of(0, SIZE), prefix(label), info]), SIZE),
  };
}

export interface Sender {
  /** The encapsulated key, for the recipient. */
  readonly enc: Uint8Array;
  /** Returns 32 bytes. */
  export(context: Uint8Array): Uint8Array;
}

/** SetupBaseS. `seed` is 32 secret random bytes, used once. It throws if the recipient's key has low order. */
export function setUpSender(recipient: Uint8Array, info: Uint8Array, seed: Uint8Array): Sender {
  // Sections 7.1.3 and 4.1.
  const kem = labeled("KEM\x00\x20");
  const ephemeral = kem.expand(kem.extract(NOTHING, "dkp_prk", seed), "sk", NOTHING);
  const enc = x25519.getPublicKey(ephemeral);
  const point = x25519.getSharedSecret(ephemeral, recipient);
  const shared = kem.expand(kem.extract(NOTHING, "eae_prk", point), "shared_secret", concat([enc, recipient]));

  // Sections 5.1 and 5.3.
  const kdf = labeled("HPKE\x00\x20\x00\x01\xff\xff");
  const baseMode = Uint8Array.of(0);
  const schedule = concat([baseMode, kdf.extract(NOTHING, "psk_id_hash", NOTHING), kdf.extract(NOTHING, "info_hash", info)]);
  const exporter = kdf.expand(kdf.extract(shared, "secret", NOTHING), "exp", schedule);
  return { enc, export: (context) => kdf.expand(exporter, "sec", context) };
}
