import { SimError } from "../sim/errors.js";
import { Chunks } from "./chunks.js";
import { ReplayError } from "./errors.js";
import { Fields, MAX_STATE, MAX_TICKS, readEnd, readHeader, readPlace, type End, type Header, type KeyFrame, type Place } from "./records.js";
import { Track } from "./track.js";

export interface ReadOptions {
  /** Bounds the unpacked inputs and records, in bytes. The default of 64 MiB holds hours of ten players. */
  maxMemory?: number | undefined;
}

const MAX_MEMORY = 64 << 20;
/** What a hash, place or key frame counts towards that. */
const RECORD_COST = 64;

/** A recorded match in memory. Reading one needs no module. */
export class Replay {
  readonly header: Header;
  /** Later changes of the roster, in the order of their ticks. */
  readonly places: readonly Place[];
  /** Undefined if the file stops before it. */
  readonly end: End | undefined;
  /** Why the file is not whole: `cut_short` or `damaged`. All that came before can be played. */
  readonly flaw: ReplayError | undefined;
  /** How many ticks the match had been through where the replay stops. */
  readonly ticks: number;
  /** @internal */
  readonly track: Track;
  /** @internal By tick, as the key frames are. */
  readonly hashes = new Map<number, bigint[]>();
  /** @internal */
  readonly keyFrames = new Map<number, KeyFrame>();

  /** Throws a {@link ReplayError} only if not even the header can be read. */
  static read(file: Uint8Array | ArrayBuffer, { maxMemory = MAX_MEMORY }: ReadOptions = {}): Replay {
    return new Replay(ArrayBuffer.isView(file) ? file : new Uint8Array(file), maxMemory);
  }

  private constructor(file: Uint8Array, maxMemory: number) {
    const chunks = new Chunks(file);
    const { header, inputSize } = readChunk(chunks, (kind, f) => {
      if (kind !== "H") throw new RangeError("the header is missing");
      return readHeader(f);
    });
    this.header = header;
    this.track = new Track(header.firstTick, header.setup.players, inputSize);
    const places: Place[] = [];
    let memory = 0;
    const spend = (bytes: number) => {
      if ((memory += bytes) > maxMemory) throw new RangeError(`the replay unpacks to more than the maxMemory of ${maxMemory} bytes`);
    };
    try {
      while (!this.end) this.end = readChunk(chunks, (kind, f) => this.take(kind, f, places, spend));
      if (chunks.offset < file.length) throw new ReplayError("damaged", `${file.length - chunks.offset} bytes follow its end`);
    } catch (error) {
      if (!(error instanceof ReplayError)) throw error;
      this.flaw = error;
    }
    this.places = places.sort((a, b) => a.tick - b.tick);
    this.ticks = this.end?.ticks ?? this.track.next;
    if (this.end?.hash) this.addHash(this.ticks - 1, this.end.hash);
  }

  private take(kind: string, f: Fields, places: Place[], spend: (bytes: number) => void): End | undefined {
    const { track } = this;
    if ("IE".includes(kind) && track.first > 0 && this.keyFrames.size === 0) {
      throw new RangeError("a replay that starts after tick 0 needs a key frame of the tick before its first");
    }
    switch (kind) {
      case "I":
        track.decode(f.number("the number of ticks", MAX_TICKS), f.bytes(f.left), spend);
        break;
      case "S":
        while (f.left > 0) {
          spend(RECORD_COST);
          this.addHash(this.recorded("a hash", f), f.uint64());
        }
        break;
      case "P":
        while (f.left > 0) {
          spend(RECORD_COST);
          places.push(readPlace(f, this.header.setup.players));
        }
        break;
      case "K":
        spend(RECORD_COST);
        this.keyFrames.set(this.recorded("a key frame", f), { size: f.number("a key frame's size", MAX_STATE), packed: f.bytes(f.left) });
        break;
      case "E":
        return readEnd(f, track.first, track.next);
      default:
        throw new RangeError(kind === "H" ? "the header is repeated" : `the kind ${kind.charCodeAt(0)} is unknown`);
    }
    return undefined;
  }

  private recorded(what: string, f: Fields): number {
    const tick = f.number("a tick", MAX_TICKS);
    if (tick >= this.track.next || tick + 1 < this.track.first) throw new RangeError(`${what} is of tick ${tick}, whose inputs are not recorded`);
    return tick;
  }

  private addHash(tick: number, hash: bigint): void {
    const others = this.hashes.get(tick);
    if (others) others.push(hash);
    else this.hashes.set(tick, [hash]);
  }
}

function readChunk<T>(chunks: Chunks, read: (kind: string, f: Fields) => T): T {
  const at = chunks.offset;
  const { kind, body } = chunks.next();
  try {
    const f = new Fields(body);
    const value = read(kind, f);
    if (f.left > 0) throw new RangeError(`${f.left} bytes are left over`);
    return value;
  } catch (error) {
    if (!(error instanceof RangeError || error instanceof SimError)) throw error;
    throw new ReplayError("damaged", `in the chunk at byte ${at}, ${error.message}`);
  }
}
