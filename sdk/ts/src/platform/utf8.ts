// Gives the protobuf runtime UTF-8 where the host has no TextEncoder. Generated schemas decode
// text as they load, so this must be imported before them.

import { configureTextEncoding } from "@bufbuild/protobuf/wire";

// With the u flag a pair is one code point, so only a half on its own matches.
const LONE_SURROGATE = /[\ud800-\udfff]/gu;

// The URI functions are the only UTF-8 codec in the language itself.
function encodeUtf8(text: string): Uint8Array<ArrayBuffer> {
  const bytes = encodeURIComponent(text.replace(LONE_SURROGATE, "\ufffd")).match(/%..|./g) ?? [];
  return Uint8Array.from(bytes, (byte) => (byte.length > 1 ? parseInt(byte.slice(1), 16) : byte.charCodeAt(0)));
}

/** Always strict: it throws on bytes that are not UTF-8. */
function decodeUtf8(bytes: Uint8Array): string {
  let escaped = "";
  for (const byte of bytes) escaped += (byte < 16 ? "%0" : "%") + byte.toString(16);
  return decodeURIComponent(escaped);
}

if (!("TextEncoder" in globalThis && "TextDecoder" in globalThis)) {
  configureTextEncoding({ encodeUtf8, decodeUtf8, checkUtf8: (text) => text.search(LONE_SURROGATE) < 0 });
}
