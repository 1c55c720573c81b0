import { paintCrate, paintFighter, paintTinted, REACH } from "../art/fighter.js";
import { HEIGHT, NAMES } from "../art/figure.js";
import { drawLabels, type Label } from "../art/labels.js";
import { box } from "../art/shapes.js";
import type { Sprite } from "../art/sprites.js";
import { showWait } from "../dialogs.js";
import type { Bout } from "../gen/fight_evenstep.js";
import type { Arena, Fighter } from "../gen/fight_sim.js";
import { apart, CELL, within, type XY } from "../geometry.js";
import type { Frame, Pointing, Scene } from "../stage.js";
import { Landmarks, stillness } from "../terrain/landmarks.js";
import type { Terrain } from "../terrain/terrain.js";
import { Bodies, inWorld, type Body } from "./bodies.js";
import { Effects } from "./effects.js";
import { Hud } from "./hud.js";
import { drawBounds, drawFooting, drawStreak, drawWarning } from "./marks.js";
import { CRATE, shapeOf, TICK_RATE, WALL } from "./rules.js";
import type { Picture, Show } from "./show.js";
import { Tally } from "./tally.js";

const CRATE_SPRITE: Sprite = { key: "crate", frame: { x: -22, y: -35, width: 49, height: 59 }, paint: paintCrate };
/** An event that is more ticks old than this, as after catching up, has no effect to show. */
const STALE_TICKS = TICK_RATE / 2;
/** The camera leans at most so many cells towards the foe. */
const LEAN = 2.5;
const ROLL_FRAMES = 10;

/** What a fight is set in. Either may come late, as after a reload. */
export interface Setting {
  terrain(): Terrain | undefined;
  bout(): Bout | undefined;
}

/** A fight on the world's terrain, whether it is played, watched or replayed. */
export class FightScene implements Scene {
  readonly closeness = Math.min(innerWidth, innerHeight) < 500 ? 1.6 : 2.5;
  closeUp = 1;
  readonly tally = new Tally();

  private readonly bodies = new Bodies();
  private readonly effects = new Effects();
  private readonly landmarks = new Landmarks();
  private readonly hud: Hud;
  private tick = 0;

  constructor(
    readonly show: Show,
    private readonly setting: Setting,
  ) {
    this.hud = new Hud(show, (fighter) => this.nameOf(fighter));
  }

  get name(): string {
    return this.show.name;
  }

  point(at: XY, how: Pointing): void {
    this.show.point?.(at, how);
  }

  steer(stick: XY): void {
    this.show.steer?.(stick);
  }

  key(code: string): boolean {
    return this.show.key?.(code) ?? false;
  }

  release(code?: string): void {
    this.show.release?.(code);
  }

  draw(frame: Frame): void {
    const { pen, camera, nowMs, elapsedMs } = frame;
    const { effects, show } = this;
    const picture = show.frame();
    const arena = picture.current;
    const bodies = this.bodies.place(picture, elapsedMs / 1000);
    const lead = bodies.find(({ fighter }) => fighter.index === Math.max(show.place, 0)) ?? bodies[0];
    effects.advance(elapsedMs * show.speed);
    this.hear(picture, bodies);
    this.hud.update(picture, this.tally);
    if (picture.phase === "catching_up") showWait("scene", "Catching up", picture.progress);
    else showWait("scene", picture.phase === "waiting" ? "Waiting for everyone to load" : undefined);

    const { finisher } = effects;
    this.closeUp = finisher && !stillness.matches ? 1.3 : 1;
    camera.follow(finisher ?? (lead ? focus(lead, bodies) : inWorld(arena, { x: arena.width / 2, y: arena.height / 2 })), elapsedMs);
    camera.jolt = stillness.matches ? { x: 0, y: 0 } : effects.jolt;

    const terrain = this.setting.terrain();
    this.drawGround(frame, arena, terrain);
    camera.aim(pen, "art");
    drawBounds(pen, arena, camera.view, nowMs);
    const friendly = (body: Body) => body.fighter.team === lead?.fighter.team;
    for (const body of bodies) drawWarning(pen, body, friendly(body));
    for (const body of bodies) drawFooting(pen, body, friendly(body) ? "#ffb640" : "#ff4d5e");
    this.drawNames(frame, bodies);
    this.drawUpright(frame, arena, terrain, bodies);
    camera.aim(pen, "art");
    for (const body of bodies) drawStreak(pen, body);
    for (const body of bodies) drawHealth(frame, body, friendly(body));
    effects.draw(pen);
  }

  private nameOf({ index, kind }: Fighter): string {
    const shape = shapeOf(kind);
    return shape === "hero" ? (this.setting.bout()?.contenders[index]?.name ?? `Player ${index + 1}`) : NAMES[shape];
  }

  private hear({ events, tick, current }: Picture, bodies: Body[]): void {
    if (Math.abs(tick - this.tick) > STALE_TICKS) this.effects.cancel();
    this.tick = tick;
    for (const event of events) {
      this.tally.count(event);
      if (event.status === "cancelled") this.effects.cancel(event.key);
      else if (event.status === "predicted" && tick - event.id.tick <= STALE_TICKS) this.effects.start(event, current, bodies, this.show.place);
    }
  }

  private drawGround({ pen, camera }: Frame, arena: Arena, terrain: Terrain | undefined): void {
    camera.aim(pen, terrain ? "pixels" : "art");
    if (terrain) {
      terrain.draw(pen, camera);
      return;
    }
    const { x, y, width, height } = camera.view;
    box(pen, "#7cb35f", x, y, width, height);
    for (const cell of cellsOf(arena, WALL)) box(pen, "#615c75", cell.x * CELL, cell.y * CELL, CELL, CELL);
  }

  /** Under the fighters, so that they hide no blow. */
  private drawNames({ pen, camera, nowMs }: Frame, bodies: Body[]): void {
    const labels = bodies.filter(({ shape }) => shape === "hero").map(({ x, y, fighter }): Label => {
      const tag = { text: this.nameOf(fighter), style: fighter.index === this.show.place ? "own" : "person" } as const;
      return { feet: camera.toCanvas({ x, y: y + 0.2 }), headY: 0, tag, speech: undefined };
    });
    camera.aim(pen, "canvas");
    drawLabels(pen, labels, camera.size, nowMs);
  }

  private drawUpright(frame: Frame, arena: Arena, terrain: Terrain | undefined, bodies: Body[]): void {
    const { pen, camera } = frame;
    const { origin, width, height, tiles } = arena;
    const open = (x: number, y: number) => !within({ ...origin, width, height }, x, y) || tiles[(y - origin.y) * width + x - origin.x] !== WALL;
    const landmarks = terrain && this.landmarks.begin(frame, terrain.plan, open);
    const crates = cellsOf(arena, CRATE).map(({ x, y }) => ({ x: x + 0.5, y: y + 0.5 }));
    const hidden: Body[] = [];
    camera.aim(pen, "pixels");
    for (const thing of [...crates, ...bodies].sort((a, b) => a.y - b.y) as (XY | Body)[]) {
      landmarks?.drawUpTo(thing.y);
      const [x, y] = [thing.x * CELL, thing.y * CELL];
      if (!("fighter" in thing)) {
        camera.sprites.draw(pen, CRATE_SPRITE, x, y);
        continue;
      }
      this.drawBody(frame, thing);
      const bounds = { x: x + REACH.x / 2, y: y - thing.z * CELL - HEIGHT[thing.shape], width: REACH.width / 2, height: HEIGHT[thing.shape] + 8 };
      if (terrain?.cover(pen, camera.sprites, bounds, y)) hidden.push(thing);
    }
    landmarks?.drawUpTo(Infinity);
    pen.globalAlpha = 0.8;
    for (const body of hidden) this.drawBody(frame, body);
    pen.globalAlpha = 1;
  }

  private drawBody({ pen, camera, nowMs }: Frame, body: Body): void {
    const { fighter, action, frame } = body;
    const { zoom } = camera.sprites;
    const shudder = fighter.frozen && fighter.combo > 0 && this.show.speed > 0 ? Math.sin(nowMs / 9) * 3 : 0;
    const posed = body.shape === "hero" ? body : { ...body, look: this.setting.bout()?.contenders[fighter.index]?.look ?? 0 };
    pen.save();
    camera.aim(pen, "art");
    pen.translate(body.x * CELL + shudder, (body.y - body.z) * CELL);
    if (action === "dodging" && frame < ROLL_FRAMES) {
      for (const back of [3, 2, 1]) {
        const behind = back * Math.min(frame, 4) * 5.5;
        pen.save();
        pen.globalAlpha *= (0.6 - back * 0.14) * (1 - frame / ROLL_FRAMES / 2);
        pen.translate(-Math.cos(fighter.facing) * behind, -Math.sin(fighter.facing) * behind);
        paintTinted(pen, { ...posed, pose: { ...body.pose, spin: body.pose.spin - back * 0.7 } }, "#8fe3ff", zoom);
        pen.restore();
      }
    }
    if (fighter.away || (fighter.invulnerable && (action === "down" || action === "rising"))) pen.globalAlpha *= 0.7;
    if (this.effects.flashes(fighter.index)) paintTinted(pen, posed, "#ffffffc8", zoom);
    else paintFighter(pen, posed);
    pen.restore();
  }
}

/** Between a fighter and its nearest foe. */
function focus(lead: Body, bodies: Body[]): XY {
  const foes = bodies.filter(({ fighter }) => fighter.team !== lead.fighter.team && fighter.health > 0);
  const [foe = lead] = foes.sort((a, b) => apart(a, lead) - apart(b, lead));
  const share = Math.min(0.5, LEAN / apart(foe, lead));
  return { x: lead.x + (foe.x - lead.x) * share, y: lead.y + (foe.y - lead.y) * share - 0.7 };
}

/** In the world. */
function cellsOf(arena: Arena, tile: number): XY[] {
  return arena.tiles.flatMap((found, i) => (found === tile ? inWorld(arena, { x: i % arena.width, y: Math.floor(i / arena.width) }) : []));
}

function drawHealth({ pen }: Frame, { x, y, z, shape, fighter: { health, maxHealth } }: Body, friendly: boolean): void {
  if (health <= 0 || health === maxHealth) return;
  const [left, top] = [x * CELL - 20, (y - z) * CELL - HEIGHT[shape] - 14];
  box(pen, "#2b2140", left - 1.5, top - 1.5, 43, 7, 3.5);
  box(pen, friendly ? "#5fe0a0" : "#ff5d6b", left, top, (40 * health) / maxHealth, 4, 2);
}
