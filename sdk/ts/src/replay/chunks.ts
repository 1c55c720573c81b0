import { crc32 } from "../wire/crc32.js";
import { ReplayError } from "./errors.js";

const SIGNATURE = [0x89, 0x45, 0x56, 0x52, 0x0d, 0x0a, 0x1a];
const VERSION = 1;
const [START, HEAD, SUM] = [8, 6, 4];
const MAX_FILE = 256 << 20;

/** Walks a file's chunks, as docs/replays.md lays them out. */
export class Chunks {
  offset = START;
  private sum: number;
  private readonly view: DataView;

  constructor(private readonly file: Uint8Array) {
    if (SIGNATURE.some((byte, i) => i < file.length && file[i] !== byte)) {
      throw new ReplayError("damaged", "it does not start as a replay does; it is another kind of file, or was copied as text");
    }
    if (file.length < START) throw new ReplayError("cut_short", `it has only ${file.length} bytes`);
    this.view = new DataView(file.buffer, file.byteOffset, file.length);
    const version = this.view.getUint8(START - 1);
    if (version !== VERSION) throw new ReplayError("version", `it claims version ${version}, and this SDK reads version ${VERSION}`);
    if (file.length > MAX_FILE) throw new ReplayError("damaged", `it is larger than ${MAX_FILE} bytes`);
    this.sum = crc32(file.subarray(0, START));
  }

  next(): { kind: string; body: Uint8Array } {
    const { file, view, offset } = this;
    const chunk = `the chunk at byte ${offset}`;
    if (offset === file.length) throw new ReplayError("cut_short", `it stops at byte ${offset}, before the end of the match`);
    if (offset + HEAD > file.length) throw new ReplayError("cut_short", `it stops inside ${chunk}`);
    if (file.subarray(offset, offset + HEAD).reduce((all, byte) => all ^ byte) !== 0xff) {
      throw new ReplayError("damaged", `${chunk} has a bad kind or length`);
    }
    const end = offset + HEAD + view.getUint32(offset + 1, true);
    if (end + SUM > file.length) throw new ReplayError("cut_short", `it stops inside ${chunk}`);
    this.sum = crc32(file.subarray(offset, end), this.sum);
    if (this.sum !== view.getUint32(end, true)) {
      throw new ReplayError("damaged", `${chunk} fails its checksum; it was changed, or does not belong after the one before`);
    }
    this.offset = end + SUM;
    return { kind: String.fromCharCode(view.getUint8(offset)), body: file.subarray(offset + HEAD, end) };
  }
}
