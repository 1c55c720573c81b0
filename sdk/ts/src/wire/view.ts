import { BinaryReader } from "@bufbuild/protobuf/wire";
import { Reader, concat } from "./bytes.js";

/**
 * A view as the bytes of each top-level field. Decoding them afresh needs no schema here
 * and leaves values that the game still holds untouched.
 */
export type Fields = ReadonlyMap<number, readonly Uint8Array[]>;

/** Returns the view after an update, or throws if that is malformed or has nothing to change. */
export function updateView(before: Fields | undefined, update: Uint8Array): Fields {
  const reader = new Reader(update);
  const changed = reader.varint();
  if (changed > 0 && !before) throw new RangeError("a change came before the whole view");
  const fields = new Map(changed > 0 ? before : []);
  for (let i = 0; i < changed; i++) fields.delete(reader.varint());
  for (const [number, parts] of splitFields(reader.rest())) {
    // The copy keeps a field that never changes from pinning a whole receive buffer.
    fields.set(number, [...(fields.get(number) ?? []), concat(parts)]);
  }
  return fields;
}

export function viewBytes(fields: Fields): Uint8Array {
  return concat([...fields.values()].flat());
}

function splitFields(message: Uint8Array): Map<number, Uint8Array[]> {
  const fields = new Map<number, Uint8Array[]>();
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const [number, type] = reader.tag();
    reader.skip(type, number);
    const parts = fields.get(number) ?? [];
    parts.push(message.subarray(start, reader.pos));
    fields.set(number, parts);
  }
  return fields;
}
