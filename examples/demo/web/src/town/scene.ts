import type { Client } from "@evenstep/client";
import { boundsOf, drawFigure, NAMES } from "../art/figure.js";
import { drawLabels, type Label } from "../art/labels.js";
import { GATE_HEIGHT } from "../art/masonry.js";
import { box, oval, ring } from "../art/shapes.js";
import { element } from "../dom.js";
import { Feature, Role, TownEffect, TownGateReq, type Landmark } from "../gen/town_evenstep.js";
import { apart, CELL, grown, overlap, within, type Box, type XY } from "../geometry.js";
import type { Frame, Pointing, Scene } from "../stage.js";
import { Landmarks } from "../terrain/landmarks.js";
import type { Terrain } from "../terrain/terrain.js";
import type { Actor } from "./actor.js";
import { drawDust, drawRoute, Effects } from "./effects.js";
import { Minimap } from "./minimap.js";
import { drawScuffle } from "./scuffle.js";
import { showSkills } from "./skills.js";
import type { Town } from "./town.js";

/** Bots and monsters show their names within this many cells of the player. */
const TAG_REACH = 4;
const MINIMAP_MS = 100;

/** The open world. */
export class TownScene implements Scene {
  readonly name = "town";
  readonly closeness = 1;
  /** Runs when the visitor clicks a monster or another player. */
  onPick: ((actor: Actor) => void) | undefined;

  private readonly skillKey: (code: string) => boolean;
  private readonly effects = new Effects();
  private readonly minimap: Minimap;
  private readonly landmarks = new Landmarks();
  private mappedMs = 0;
  /** On the canvas, from the back to the front. */
  private shown: Actor[] = [];
  private hovered: Actor | undefined;
  private leading = false;

  constructor(
    private readonly client: Client,
    private readonly town: Town,
  ) {
    this.minimap = new Minimap(element("minimap", HTMLCanvasElement), town);
    this.skillKey = showSkills(client, town);
    client.on(TownEffect, (effect) => this.effects.add(effect));
  }

  key(code: string): boolean {
    if (code !== "KeyF") return this.skillKey(code);
    element("hunt", HTMLElement).click();
    return true;
  }

  steer({ x, y }: XY): void {
    if (x || y) this.town.quarry = undefined;
    this.town.world.steer(x, y);
  }

  point(at: XY, how: Pointing): void {
    if (how === "lift" || how === "secondary") return;
    const { town } = this;
    const hit = (bounds: Box) => within(bounds, at.x * CELL, at.y * CELL);
    const actor = this.shown.findLast((other) => other !== town.me && hit(grown(boundsOf(other), -7)));
    if (how === "hover") {
      this.hovered = actor;
    } else if (how === "drag") {
      if (this.leading) town.walkTowards(at);
    } else if (town.terrain?.plan.landmarks.some((mark) => mark.feature === Feature.GATE && hit(gateBounds(mark)))) {
      this.leading = false;
      town.world.seat?.call(TownGateReq, {}).catch(() => town.walkTowards(at));
    } else {
      this.leading = !actor;
      if (actor) this.onPick?.(actor);
      else town.walkTowards(at);
    }
  }

  draw(frame: Frame): void {
    const { pen, camera, nowMs, elapsedMs } = frame;
    const { terrain, me, actors, world } = this.town;
    if (!terrain || !me) {
      drawWait(frame);
      return;
    }
    for (const actor of actors.values()) actor.advance(nowMs, elapsedMs);
    camera.follow({ x: me.position.x, y: me.position.y - 0.5 }, elapsedMs);
    const { view } = camera;
    this.shown = [...actors.values()].filter((actor) => overlap(boundsOf(actor), view)).sort((a, b) => a.position.y - b.position.y);

    camera.aim(pen, "pixels");
    terrain.draw(pen, camera);
    camera.aim(pen, "art");
    drawRoute(pen, world.route, nowMs);
    this.markGround(frame, me);
    this.drawUpright(frame, terrain, me);
    camera.aim(pen, "art");
    this.effects.draw(pen, nowMs);

    camera.aim(pen, "canvas");
    if (this.client.state !== "connected") {
      pen.fillStyle = "#1d1a3560";
      pen.fillRect(0, 0, camera.size.x, camera.size.y);
    }
    const labels = this.shown.map((actor): Label => {
      const feet = camera.toCanvas(actor.position);
      return { feet, headY: feet.y - 62 * camera.scale, tag: this.tagOf(actor, me), speech: actor.speech };
    });
    drawLabels(pen, labels, camera.size, nowMs);
    if (nowMs - this.mappedMs >= MINIMAP_MS) {
      this.mappedMs = nowMs;
      this.minimap.draw(terrain.plan, me.position, view);
    }
  }

  private markGround({ pen, nowMs }: Frame, me: Actor): void {
    for (const actor of this.shown) {
      const { position, stance, entity } = actor;
      if (entity.state.sprinting && stance.pace > 0.5) drawDust(pen, position, stance.heading, nowMs);
      if (actor !== me && actor !== this.hovered && actor !== this.town.quarry) continue;
      const [x, y, radius] = [position.x * CELL, position.y * CELL, boundsOf(actor).width * 0.2 + 14];
      oval(pen, "#ffe9b060", x, y, radius, radius / 2);
      ring(pen, actor === me ? "#ffb640" : actor === this.town.quarry ? "#ff3848" : "#fff", 2.5, x, y, radius, radius / 2);
    }
  }

  private drawUpright(frame: Frame, terrain: Terrain, me: Actor): void {
    const { pen, camera, nowMs } = frame;
    const landmarks = this.landmarks.begin(frame, terrain.plan, (x, y) => this.town.world.map?.open(x, y) ?? true);
    let hidden = false;
    camera.aim(pen, "pixels");
    for (const actor of this.shown) {
      landmarks.drawUpTo(actor.position.y);
      pen.globalAlpha = actor.entity.state.away ? 0.45 : 1;
      if (actor.entity.busy) drawScuffle(frame, actor, nowMs + actor.entity.id * 377);
      else drawFigure(pen, camera.sprites, actor);
      pen.globalAlpha = 1;
      if (terrain.cover(pen, camera.sprites, boundsOf(actor), actor.position.y * CELL) && actor === me) hidden = true;
    }
    landmarks.drawUpTo(Infinity);
    if (!hidden || me.entity.busy) return;
    // The player shows through.
    pen.globalAlpha = 0.45;
    drawFigure(pen, camera.sprites, me);
    pen.globalAlpha = 1;
  }

  private tagOf(actor: Actor, me: Actor): Label["tag"] {
    const { name, role, wins, away } = actor.entity.state;
    const [{ busy }, hovered] = [actor.entity, actor === this.hovered];
    if (role !== Role.PERSON && !hovered && apart(actor.position, me.position) > TAG_REACH) return undefined;
    const offer = busy ? " · click to watch" : actor.shape === "hero" ? " · click to challenge" : " · click to fight";
    const note = away ? " · away" : hovered && (busy || role !== Role.PERSON) ? offer : busy ? " · fighting" : "";
    if (actor.shape !== "hero") return { text: NAMES[actor.shape] + note, style: "monster" };
    const text = `${name}${wins ? ` ★${wins}` : ""}${note}`;
    return { text, style: actor === me ? "own" : role !== Role.PERSON ? "bot" : away ? "away" : "person" };
  }
}

function drawWait({ pen, camera }: Frame): void {
  camera.aim(pen, "canvas");
  box(pen, "#2f4a45", 0, 0, camera.size.x, camera.size.y);
  Object.assign(pen, { fillStyle: "#f1edfa", font: "18px system-ui, sans-serif", textAlign: "center" });
  pen.fillText("Entering the world…", camera.size.x / 2, camera.size.y / 2);
}

function gateBounds({ x, y, width, height }: Landmark): Box {
  return { x: x * CELL, y: (y + height) * CELL - GATE_HEIGHT, width: width * CELL, height: GATE_HEIGHT - 14 };
}
