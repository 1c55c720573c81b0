import { create, fromBinary, fromJsonString, toBinary, toJsonString } from "@bufbuild/protobuf";
import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { getTextEncoding } from "@bufbuild/protobuf/wire";

/** Turns values into bodies and back. `Init` is what may be sent, if that is looser than `T`. */
export interface Codec<T, Init = T> {
  /** The client copies the result, so a codec may reuse its buffer. */
  encode(value: Init): Uint8Array;
  /** The body is never overwritten, so the result may point into it. */
  decode(body: Uint8Array): T;
}

/** Sends bytes as they are. */
export const rawCodec: Codec<Uint8Array> = {
  encode: (value) => value,
  decode: (body) => body,
};

/** Sends plain JSON. Nothing checks that what arrives is a `T`. */
export function jsonCodec<T>(): Codec<T> {
  return {
    encode: (value) => getTextEncoding().encodeUtf8(JSON.stringify(value)),
    decode: (body) => JSON.parse(getTextEncoding().decodeUtf8(body)) as T,
  };
}

export function schemaCodec<S extends DescMessage>(
  schema: S,
  format: "protobuf" | "json" = "protobuf",
): Codec<MessageShape<S>, MessageInitShape<S>> {
  if (format === "json") {
    return {
      encode: (init) => getTextEncoding().encodeUtf8(toJsonString(schema, create(schema, init))),
      // A newer server may know more fields, as it may in the binary format.
      decode: (body) => fromJsonString(schema, getTextEncoding().decodeUtf8(body), { ignoreUnknownFields: true }),
    };
  }
  return {
    encode: (init) => toBinary(schema, create(schema, init)),
    decode: (body) => fromBinary(schema, body),
  };
}
