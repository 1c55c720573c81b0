import { Simulation } from "@evenstep/client/sim";
import { showWait } from "../dialogs.js";
import { game, type Arena, type GameEvent, type Input } from "../gen/fight_sim.js";

type Rules = Simulation<Arena, Input, GameEvent>;

/** Fetches a file of the demo's. Its refusals are sentences for the visitor. */
export async function download(url: string, onProgress?: (bytes: number) => void): Promise<ArrayBuffer> {
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error((await response.text()).slice(0, 300));
  const parts: BlobPart[] = [];
  const reader = response.body.getReader();
  for (let bytes = 0, part; (part = (await reader.read()).value);) {
    parts.push(part);
    onProgress?.((bytes += part.length));
  }
  return new Blob(parts).arrayBuffer();
}

/** The fight as WebAssembly. It loads beside the world, and shows its progress only while it holds something up. */
export class FightModule {
  private loading: Promise<Rules> | undefined;
  private bytes = 0;
  private waiters = 0;

  constructor() {
    this.load().catch(() => undefined); // whoever needs it tries again, and hears why not
  }

  async ready(): Promise<Rules> {
    this.waiters++;
    this.report();
    try {
      return await this.load();
    } finally {
      this.waiters--;
      this.report();
    }
  }

  /** An old replay is played by the module that made it. */
  named(sha256: string): Promise<Rules> {
    return Simulation.load(`replays/modules/${sha256}.wasm`, game, { sha256 });
  }

  private load(): Promise<Rules> {
    this.loading ??= download("fight.wasm", (bytes) => {
      this.bytes = bytes;
      this.report();
    })
      .then((bytes) => Simulation.load(bytes, game))
      .catch((error: unknown) => {
        this.loading = undefined;
        throw error;
      });
    return this.loading;
  }

  // The length that the server states is the compressed one, so there is no share to show.
  private report(): void {
    const text = this.bytes ? `Loading the fight: ${(this.bytes / 1e6).toFixed(1)} MB` : "Fetching the fight. A new server builds it first.";
    showWait("module", this.waiters > 0 ? text : undefined);
  }
}
