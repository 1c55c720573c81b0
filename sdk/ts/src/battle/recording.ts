import type { Client } from "../client.js";
import { Codes, EvenstepError } from "../errors.js";
import { BattleRecording } from "../gen/battle_evenstep.js";
import type { Seat } from "../seat.js";
import type { Core, Labels } from "./core.js";

export interface UploadOptions {
  /** Keeps the replay of a match that went out of step from the server. */
  noUpload?: boolean | undefined;
  /** Hears what became of each upload: `error` is undefined once the server has stored it. */
  onUpload?: ((match: string, error: unknown) => unknown) | undefined;
}

type Source = Pick<Core<unknown, unknown, unknown>, "replay">;

const [TRIES, PAUSE_MS] = [3, 1000];

/** The seats of every listener, since an upload waits for them all. */
export const battles = new WeakSet<Seat>();

/** A player's replay, which the module keeps until the match is over. */
export class Recording {
  private readonly labels: Labels;
  private file: Uint8Array | undefined;

  constructor(
    private readonly client: Client,
    seat: Seat,
    module: Uint8Array,
    private core: Source | undefined,
    private readonly options: UploadOptions,
  ) {
    this.labels = { module, match: seat.roomId, kind: seat.kind, recordedBy: client.userId ?? "", start: client.serverTimeMs() };
  }

  replay(): Uint8Array | undefined {
    return this.core ? this.core.replay(this.labels) : this.file?.slice();
  }

  /** Takes the file from a module that is about to be freed, and uploads it if there is one. */
  end(): void {
    this.keepAndUpload().catch(this.client.report);
  }

  /** The module has failed, and what it kept is lost. */
  drop(): void {
    this.core = undefined;
  }

  private async keepAndUpload(): Promise<void> {
    const { core, labels, options } = this;
    this.drop();
    let failed: unknown;
    try {
      this.file = core?.replay(labels);
      if (!this.file || options.noUpload) return;
      await upload(this.client, labels.match, this.file);
    } catch (error) {
      failed = error;
    }
    await options.onUpload?.(labels.match, failed);
  }
}

async function upload(client: Client, match: string, file: Uint8Array): Promise<void> {
  for (let tries = 1; ; tries++) {
    await outOfBattle(client);
    try {
      await client.transfer(BattleRecording, { match }, file);
      return;
    } catch (error) {
      const final = error instanceof EvenstepError && (error.code === Codes.upload_refused || error.code === Codes.too_large);
      if (final || tries === TRIES) throw error;
    }
    await new Promise<void>((resolve) => client.clock.after(PAUSE_MS, resolve));
  }
}

async function outOfBattle(client: Client): Promise<void> {
  while (client.state !== "connected" || client.seats.some((seat) => battles.has(seat))) {
    if (client.state === "closed" && client.reason) throw client.reason;
    let cancels: (() => void)[] = [];
    await new Promise((resolve) => (cancels = [client.on("state", resolve), client.on("left", resolve)]));
    for (const cancel of cancels) cancel();
  }
}
