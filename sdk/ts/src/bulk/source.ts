/** The part of a `Blob` or `File` that a transfer uses. */
export interface BlobLike {
  readonly size: number;
  slice(start: number, end: number): { arrayBuffer(): Promise<ArrayBuffer> };
}

/** Bytes for a transfer. An iterable may reuse its buffer. */
export type Source = Uint8Array | BlobLike | AsyncIterable<Uint8Array>;

/** The most that `pieces` yields at once. */
export const PIECE_BYTES = 32 * 1024;
/** Each read of a blob may be a trip to another process. */
const BLOB_READ_BYTES = 8 * PIECE_BYTES;

/** Returns 0 if the size is not known. */
export function sizeOf(source: Source): number {
  if (Symbol.asyncIterator in source) return 0;
  return ArrayBuffer.isView(source) ? source.length : source.size;
}

/** Each piece is borrowed until the next is asked for. */
export async function* pieces(source: Source): AsyncGenerator<Uint8Array> {
  if (ArrayBuffer.isView(source)) {
    yield* cut(source);
  } else if (Symbol.asyncIterator in source) {
    for await (const bytes of source) yield* cut(bytes);
  } else {
    for (let at = 0; at < source.size; at += BLOB_READ_BYTES) {
      yield* cut(new Uint8Array(await source.slice(at, at + BLOB_READ_BYTES).arrayBuffer()));
    }
  }
}

function* cut(bytes: Uint8Array): Generator<Uint8Array> {
  if (!ArrayBuffer.isView(bytes)) throw new TypeError("the source of a transfer must yield Uint8Arrays, not text");
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
}
