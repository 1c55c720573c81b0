import type { Client } from "@evenstep/client";
import { listen } from "@evenstep/client/battle";
import { Playback, Replay, ReplayError } from "@evenstep/client/replay";
import { showWait, toast, toastFailure } from "../dialogs.js";
import { element } from "../dom.js";
import { LiveShow, type Fight } from "../fight/live.js";
import { ReplayShow } from "../fight/replay.js";
import { FightScene } from "../fight/scene.js";
import type { Show } from "../fight/show.js";
import { FightBegan, FightEnded, FightWatchReq, type Bout } from "../gen/fight_evenstep.js";
import type { Scene, Stage } from "../stage.js";
import type { Town } from "../town/town.js";
import { hideCard, replayLink, showCard, type Witness } from "./card.js";
import { download, FightModule } from "./module.js";

/** How long a fight's last picture stays. */
const LINGER_MS = 700;
const MAX_BOUTS = 200;

/** Puts matches and replays on the stage, one at a time, and the world back after each. */
export class Theatre {
  readonly module = new FightModule();
  private readonly home: Scene;
  private readonly bouts = new Map<string, Bout>();
  private scene: FightScene | undefined;
  /** A result waits for the world to be shown. */
  private result: FightEnded | undefined;
  private witness: Witness | undefined;

  constructor(
    client: Client,
    private readonly stage: Stage,
    private readonly town: Town,
  ) {
    this.home = stage.scene;
    listen(client, { simulation: () => this.module.ready(), onError: toastFailure }, (match) => this.play(match));
    client.on(FightBegan, ({ bout }) => this.learn(bout));
    client.on(FightEnded, (result) => {
      this.result = result;
      if (!this.scene) this.presentResult();
    });
    element("leave", HTMLElement).addEventListener("click", () => this.open(undefined));
    addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      hideCard();
      if (this.scene && this.scene.name !== "fight") this.open(undefined);
    });
    addEventListener("hashchange", () => void this.followLink());
    void this.followLink();
  }

  /** Notes who is who in a match, which neither its state nor its replay says. */
  learn(bout: Bout | undefined): void {
    if (!bout) return;
    this.bouts.set(bout.match, bout);
    for (const match of this.bouts.keys()) if (this.bouts.size > MAX_BOUTS && match !== this.scene?.show.id) this.bouts.delete(match);
  }

  watch(which: { match: string } | { entity: bigint }): void {
    this.module.ready().then(() => this.town.world.seat?.call(FightWatchReq, which)).catch(toastFailure);
  }

  private async play(match: Fight): Promise<void> {
    const show = new LiveShow(match);
    if (this.result?.bout?.match !== show.id) this.result = undefined;
    const scene = this.open(show);
    const outcome = await match.outcome.catch((error: unknown) => {
      if (this.scene === scene) toastFailure(error);
    });
    if (!scene || this.scene !== scene) return;
    await new Promise((resolve) => setTimeout(resolve, outcome ? LINGER_MS : 0));
    if (this.scene !== scene) return;
    // A hidden tab has drawn no frames.
    for (const event of match.frame().events) scene.tally.count(event);
    const { hash, hashTicks } = match.stats;
    this.witness = { match: show.id, bestCombo: scene.tally.best(match.place), hash: hashTicks === outcome?.ticks ? hash : undefined };
    this.open(undefined);
  }

  private async followLink(): Promise<void> {
    const link = location.hash;
    const id = /^#replay=([\w-]+)$/.exec(link)?.[1];
    if (id === undefined) {
      if (this.scene?.name === "replay") this.open(undefined);
      return;
    }
    try {
      showWait("replay", "Loading the replay");
      const playback = await this.load(id);
      if (location.hash !== link || this.scene?.name === "fight") {
        playback.close();
        return;
      }
      if (playback.replay.flaw) toast("This replay is not whole, and plays as far as it goes.");
      const show = new ReplayShow(id, playback, (error) => {
        toastFailure(error);
        if (this.scene?.show === show) this.open(undefined);
      });
      this.open(show);
    } catch (error) {
      toastFailure(error);
      if (location.hash === link) dropLink();
    } finally {
      showWait("replay");
    }
  }

  private async load(id: string) {
    const replay = Replay.read(await download(`replays/${id}`));
    try {
      return await Playback.open(replay, await this.module.ready());
    } catch (error) {
      const { module } = replay.header;
      if (!(error instanceof ReplayError && error.reason === "wrong_build" && module)) throw error;
      return Playback.open(replay, await this.module.named(module));
    }
  }

  /** Without a show, the world. */
  private open(show: Show | undefined): FightScene | undefined {
    this.scene?.show.close();
    if (show?.name !== "replay" || location.hash !== replayLink(show.id)) dropLink();
    showWait("scene");
    hideCard();
    this.town.quarry = undefined;
    this.scene = show && new FightScene(show, { terrain: () => this.town.terrain, bout: () => this.bouts.get(show.id) });
    this.stage.scene = this.scene ?? this.home;
    this.stage.canvas.focus();
    if (!show) this.presentResult();
    return this.scene;
  }

  private presentResult(): void {
    if (this.result) showCard(this.result, this.witness);
    this.result = undefined;
  }
}

function dropLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}
