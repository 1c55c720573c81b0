import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { Codes, EvenstepError } from "../errors.js";
import { WorldMapReq, type WorldWelcome } from "../gen/world_evenstep.js";
import type { Clock } from "../platform/platform.js";
import type { Seat } from "../seat.js";
import { concat } from "../wire/bytes.js";
import { GridMap, MAX_PACKED } from "./grid/map.js";

/** How many unpacked maps are kept for a return. */
const KEPT_MAPS = 8;
const RETRY_MS = 200;
/** After `unavailable` the seat's end is on its way, and that ends the download. */
const PASSING: readonly number[] = [Codes.rate_limited, Codes.outcome_unknown, Codes.unavailable];

/** Keeps packed maps between runs, by a hash of 32 hex digits. What it returns is checked. */
export interface MapCache {
  get(hash: string): Uint8Array | undefined | Promise<Uint8Array | undefined>;
  set(hash: string, packed: Uint8Array): unknown;
}

export function mapHash(packed: Uint8Array): string {
  return bytesToHex(sha256(packed).subarray(0, 16));
}

/** Finds maps by their hashes: in memory, among those shipped, in the cache, or on the server. */
export class Atlas {
  private readonly kept = new Map<string, GridMap>();
  private hashed: Map<string, Uint8Array> | undefined;

  constructor(
    private readonly shipped: readonly Uint8Array[],
    private readonly cache: MapCache | undefined,
    private readonly clock: Clock,
    private readonly report: (error: unknown) => void,
  ) {}

  /** The map, if that takes no waiting. */
  find(welcome: WorldWelcome): GridMap | undefined {
    const hash = bytesToHex(welcome.mapHash);
    this.hashed ??= new Map(this.shipped.map((packed) => [mapHash(packed), packed]));
    const packed = this.hashed.get(hash);
    return this.kept.get(hash) ?? (packed && this.keep(hash, packed));
  }

  /** Keeps trying through outages. It gives up, with undefined, once the map is no longer `wanted`. */
  async fetch(seat: Seat, welcome: WorldWelcome, wanted: () => boolean): Promise<GridMap | undefined> {
    const hash = bytesToHex(welcome.mapHash);
    const cached = await this.guarded(() => this.cache?.get(hash));
    if (cached && mapHash(cached) === hash) return this.keep(hash, cached);
    const pieces: Uint8Array[] = [];
    for (let offset = 0; offset < Math.min(welcome.mapBytes, MAX_PACKED); ) {
      if (!wanted()) return undefined;
      const piece = await this.piece(seat, offset);
      if (!piece) continue;
      if (piece.length === 0) break;
      pieces.push(piece);
      offset += piece.length;
    }
    const packed = concat(pieces);
    if (mapHash(packed) !== hash) throw new Error(`the map of ${JSON.stringify(seat.kind)} does not match its hash`);
    const map = this.keep(hash, packed);
    void this.guarded(() => this.cache?.set(hash, packed));
    return map;
  }

  /** Undefined if it is worth asking again. */
  private async piece(seat: Seat, offset: number): Promise<Uint8Array | undefined> {
    try {
      return (await seat.call(WorldMapReq, { offset })).piece;
    } catch (error) {
      if (!(error instanceof EvenstepError) || !PASSING.includes(error.code)) throw error;
      await new Promise<void>((resolve) => this.clock.after(RETRY_MS, resolve));
      return undefined;
    }
  }

  /** A cache that fails costs only a download. */
  private async guarded<T>(use: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await use();
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }

  private keep(hash: string, packed: Uint8Array): GridMap {
    const map = GridMap.unpack(packed);
    const [oldest] = this.kept.keys();
    if (this.kept.size === KEPT_MAPS && oldest !== undefined) this.kept.delete(oldest);
    this.kept.set(hash, map);
    return map;
  }
}
