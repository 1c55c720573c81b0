import { create, fromBinary, type DescMessage, type MessageShape } from "@bufbuild/protobuf";
import type { Client } from "../client.js";
import { Codes, EvenstepError } from "../errors.js";
import { WorldCells, WorldUpdate, WorldWelcome } from "../gen/world_evenstep.js";
import { Listeners } from "../listeners.js";
import type { Seat } from "../seat.js";
import type { Cause, Goal, World, WorldEvents, WorldOptions } from "./api.js";
import { Atlas } from "./atlas.js";
import type { Replica } from "./avatar/replica.js";
import type { News, View } from "./avatar/view.js";
import type { Walker } from "./avatar/walker.js";
import { SeenEntity, type Entity } from "./entity.js";
import type { GridMap } from "./grid/map.js";
import { facingOf, pointOf, round, type Point, type Pose } from "./motion/space.js";
import { CAUSES } from "./pack/update.js";
import { Stay } from "./stay.js";

/**
 * Follows the worlds that the client is seated in, by its own `join` or by the server. `schema` is
 * that of the entities' states. Call it once, before `connect`.
 */
export function watchWorld<D extends DescMessage>(client: Client, schema: D, options: WorldOptions = {}): World<MessageShape<D>> {
  return new Watcher(client, schema, options);
}

const spotOf = ({ x, y, z = 0 }: Goal) => round({ x, y, z });

/** A spawn comes before the world is announced, so no game hears of one. */
function causeOf(number: number): Cause {
  const cause = CAUSES[number];
  return cause === undefined || cause === "spawned" ? "corrected" : cause;
}

class Watcher<S> implements World<S> {
  private readonly events: { readonly [E in keyof WorldEvents<S>]: Listeners<WorldEvents<S>[E]> };
  private readonly atlas: Atlas;
  private readonly subscriptions: (() => void)[];
  private stay: Stay | undefined;
  private readonly seen = new Map<number, SeenEntity<S>>();
  /** The announcements not yet made. A listener may end the stay, whose news must then come after them. */
  private readonly due: (() => void)[] = [];
  private telling = false;

  constructor(
    private readonly client: Client,
    private readonly schema: DescMessage,
    private readonly options: WorldOptions,
  ) {
    const report = (error: unknown) => this.report(error);
    this.events = {
      world: new Listeners(report),
      enter: new Listeners(report),
      change: new Listeners(report),
      leave: new Listeners(report),
      displaced: new Listeners(report),
      error: new Listeners(client.report),
    };
    this.atlas = new Atlas(options.maps ?? [], options.mapCache, client.clock, report);
    this.subscriptions = [
      client.on(WorldWelcome, (welcome, seat) => seat && this.takeWelcome(welcome, seat).catch(report)),
      client.on(WorldCells, (cells, seat) => this.stayOf(seat)?.changeCells(cells)),
      client.on(WorldUpdate, ({ packed }, seat) => this.takeUpdate(packed, this.stayOf(seat))),
      client.on("left", (seat) => this.stayOf(seat) && this.replace(undefined)),
    ];
  }

  on<E extends keyof WorldEvents<S>>(event: E, listener: (...args: WorldEvents<S>[E]) => unknown): () => void {
    return this.events[event].add(listener);
  }

  get seat(): Seat | undefined {
    return this.placed?.seat;
  }

  get map(): GridMap | undefined {
    return this.placed?.map;
  }

  get self(): Entity<S> | undefined {
    return this.stay && this.entity(this.stay.welcome.entity);
  }

  get route(): Point[] {
    const walker = this.placed?.view?.walker;
    if (!this.stay || !walker || walker.stream.streaming) return [];
    const now = this.stay.now();
    const { x, y, z } = walker.pose(now);
    const ahead = walker.body.ahead(now).map(pointOf);
    return ahead.length > 0 ? [{ x, y, z }, ...ahead] : [];
  }

  entity(id: number | bigint): Entity<S> | undefined {
    return this.seen.get(Number(id));
  }

  entities(): SeenEntity<S>[] {
    return [...this.seen.values()].sort((a, b) => a.id - b.id);
  }

  walkTo(goal: Goal): boolean {
    return this.order((walker, now) => walker.ask({ goal: spotOf(goal) }, now));
  }

  walk(points: readonly Goal[]): boolean {
    return this.order((walker, now) => walker.ask({ spots: points.map(spotOf) }, now));
  }

  stop(): boolean {
    return this.walk([]);
  }

  face(radians: number): boolean {
    return this.order((walker, now) => walker.ask({ facing: facingOf(radians) }, now));
  }

  steer(x: number, y: number): boolean {
    return this.order((walker, now) => {
      walker.steer(x, y, now);
      return true;
    });
  }

  place({ x, y, z = 0, facing = 0, moving = true }: Goal & Partial<Pose>): boolean {
    if (![x, y, z, facing].every(Number.isFinite)) throw new RangeError(`cannot place the player at ${x}, ${y}, ${z}, facing ${facing}`);
    return this.order((walker, now) => {
      walker.place({ x, y, z, facing, moving }, now);
      return true;
    });
  }

  close(): void {
    for (const unsubscribe of this.subscriptions) unsubscribe();
    this.replace(undefined);
  }

  private get placed(): Stay | undefined {
    return this.stay?.view?.placed ? this.stay : undefined;
  }

  private stayOf(seat: Seat | undefined): Stay | undefined {
    return this.stay?.seat === seat ? this.stay : undefined;
  }

  private order(give: (walker: Walker, now: number) => boolean): boolean {
    const stay = this.placed;
    if (!stay?.view) return false;
    const accepted = give(stay.view.walker, stay.now());
    stay.flush();
    return accepted;
  }

  private async takeWelcome(welcome: WorldWelcome, seat: Seat): Promise<void> {
    const stay = new Stay(seat, welcome, this.client);
    const wanted = () => this.stay === stay;
    this.replace(stay);
    if (!wanted()) return;
    if (welcome.mapHash.length === 0) {
      if (!this.options.navigator) throw new TypeError(`the world ${JSON.stringify(seat.kind)} has no grid, so watchWorld needs a navigator`);
      stay.begin(this.options.navigator(seat));
      return;
    }
    try {
      const map = this.atlas.find(welcome) ?? (await this.atlas.fetch(seat, welcome, wanted));
      if (map && wanted()) stay.beginOnGrid(map);
    } catch (error) {
      // The seat's end may be on its way behind the refusal.
      if (wanted() && !(error instanceof EvenstepError && error.code === Codes.no_seat)) throw error;
    }
  }

  private replace(next: Stay | undefined): void {
    for (const entity of this.entities()) this.forget(entity);
    this.stay?.end();
    this.stay = next;
    this.tell();
  }

  private takeUpdate(packed: Uint8Array, stay: Stay | undefined): void {
    if (!stay?.view) return;
    const { view } = stay;
    const announced = this.placed !== undefined;
    let news: News[] = [];
    try {
      news = view.receive(packed, (atLeast) => stay.now(atLeast));
    } catch (cause) {
      this.due.push(() => this.report(new Error("an update of the world is malformed", { cause })));
    }
    if (!announced && view.placed) this.due.push(() => this.events.world.emit(stay.seat));
    for (const one of news) {
      if (one.kind !== "displaced") this.note(one.kind, one.replica, stay, view);
      else if (announced) this.due.push(() => this.events.displaced.emit(causeOf(one.cause)));
    }
    stay.flush();
    this.tell();
  }

  private note(kind: "enter" | "change" | "leave", replica: Replica, stay: Stay, view: View): void {
    const known = this.seen.get(replica.id);
    if (!known) {
      const entity = new SeenEntity(this.decode(replica), replica, replica.id === Number(stay.welcome.entity) ? view.walker : replica, stay);
      this.seen.set(entity.id, entity);
      this.due.push(() => this.events.enter.emit(entity));
    } else if (kind === "leave") {
      this.forget(known);
    } else {
      const before = known.state;
      if (known.encoded !== replica.state) [known.state, known.encoded] = [this.decode(replica), replica.state];
      this.due.push(() => this.events.change.emit(known, before));
    }
  }

  private forget(entity: SeenEntity<S>): void {
    entity.freeze();
    this.seen.delete(entity.id);
    this.due.push(() => this.events.leave.emit(entity));
  }

  /** After a failure the state is empty. */
  private decode({ id, state }: Replica): S {
    try {
      return fromBinary(this.schema, state) as S;
    } catch (cause) {
      this.due.push(() => this.report(new Error(`the state of entity ${id} is no ${this.schema.typeName}`, { cause })));
      return create(this.schema) as S;
    }
  }

  private tell(): void {
    if (this.telling) return;
    this.telling = true;
    for (const announce of this.due) announce();
    this.due.length = 0;
    this.telling = false;
  }

  private report(error: unknown): void {
    if (this.events.error.empty) this.client.report(error);
    else this.events.error.emit(error);
  }
}
