// The world against the Go server, over real sockets.

import assert from "node:assert/strict";
import { after, describe, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type ClientOptions, type Storage } from "@evenstep/client";
import { watchWorld, type Entity, type Place, type WorldOptions } from "@evenstep/client/world";
import { CreatureSchema, MeddleReq, type Creature } from "./gen/meadow_evenstep.js";
import { buildGoServer } from "./rig/go-server.js";
import { Proxy } from "./rig/proxy.js";
import { memoryStorage } from "./rig/scripted.js";
import { seeded } from "./rig/seeded.js";

const server = await buildGoServer()();
after(() => server.stop());

/** Only a hang reaches this. */
const patience = { timeout: 60_000 };
const START = { x: 6.5, y: 6.5 };
const DOOR = { x: 10, y: 2 };
const BEYOND = { x: 13.5, y: 6.5 };

const near = (a: Place | undefined, b: Place, cells = 0.02) => a !== undefined && Math.hypot(a.x - b.x, a.y - b.y) <= cells;

class Player {
  readonly client: Client;
  readonly world;
  readonly log: string[] = [];
  readonly causes: string[] = [];
  private readonly errors: unknown[] = [];

  constructor(
    private readonly t: TestContext,
    options: ClientOptions,
    worldOptions?: WorldOptions,
  ) {
    this.client = new Client(options);
    t.after(() => this.client.close());
    this.client.on("error", (error) => this.errors.push(error));
    this.world = watchWorld(this.client, CreatureSchema, worldOptions);
    this.world.on("world", (seat) => this.log.push(`world ${seat.kind}`));
    this.world.on("enter", ({ id }) => this.log.push(`enter ${id}`));
    this.world.on("leave", ({ id }) => this.log.push(`leave ${id}`));
    this.world.on("change", ({ id, state }, before) => state !== before && this.log.push(`change ${id} ${before.health} ${state.health}`));
    this.world.on("displaced", (cause) => this.causes.push(cause));
  }

  get self(): Entity<Creature> {
    assert.ok(this.world.self);
    return this.world.self;
  }

  /** Enters a new meadow, or that of another player. */
  async enter(beside?: Player): Promise<this> {
    await this.client.connect();
    await (beside ? this.client.join({ roomId: beside.world.seat?.roomId ?? "" }) : this.client.createRoom({ kind: "meadow" }));
    await this.until(() => this.world.self);
    return this;
  }

  async until(done: () => unknown): Promise<void> {
    while (!(await done())) {
      assert.deepEqual(this.errors, []);
      await sleep(10, undefined, { signal: this.t.signal });
    }
  }

  meddle(what: string, rest: Partial<Place> & { target?: bigint; sight?: bigint } = {}) {
    assert.ok(this.world.seat);
    return this.world.seat.call(MeddleReq, { what, ...rest });
  }

  /** Waits until the player stands where the server has it, and checks that it has raised no signal. */
  async rests(place?: Place): Promise<Place> {
    await this.until(async () => {
      const told = await this.meddle("");
      assert.deepEqual(told.signals, []);
      const pose = this.self.pose();
      return !pose.moving && near(pose, told) && near(pose, place ?? pose);
    });
    assert.deepEqual(this.errors, []);
    return this.self.pose();
  }
}

for (const scheme of ["ws", "tcp"]) {
  const lane = scheme === "tcp";
  const options = (address = server.address, storage?: Storage) => ({ url: `${scheme}://${address}`, noLane: !lane, storage });
  const play = async (t: TestContext, beside?: Player) => {
    const player = await new Player(t, options()).enter(beside);
    await player.until(() => player.client.quality.lane === lane);
    return player;
  };

  describe(lane ? "by TCP with the lane" : "by WebSocket", { concurrency: true }, () => {
    test("a walk starts at once, goes round a wall, and is seen by another", patience, async (t) => {
      const ann = await play(t);
      const bob = await play(t, ann);
      await bob.until(() => bob.world.entities().length === 2);
      const seen = bob.world.entity(ann.self.id);
      assert.deepEqual([ann.self.state.gold, seen?.state.gold, seen?.state.health, seen?.speed], [7, 0, 100, 16]);

      assert.equal(ann.world.walkTo({ x: 10.5, y: 6.5 }), false);
      assert.equal(ann.world.walk([BEYOND]), false);
      assert.equal(ann.world.walkTo(BEYOND), true);
      await ann.until(() => !near(ann.self.pose(), START));
      await ann.rests(BEYOND);
      assert.deepEqual(ann.world.route, []);
      await bob.until(() => near(seen?.pose(), BEYOND));
      assert.ok(near(await bob.meddle("shoot", { target: BigInt(ann.self.id), sight: seen?.sight() ?? 0n }), BEYOND));

      ann.world.face(Math.PI / 2);
      await bob.until(() => seen?.pose().facing === Math.PI / 2);
      await ann.meddle("hurt");
      await bob.until(() => bob.log.includes(`change ${ann.self.id} 100 99`));
      assert.equal(seen?.state.name, "a walker of the meadow");
      assert.deepEqual(ann.causes, []);
      ann.client.close();
      assert.equal(ann.world.self, undefined);
      await bob.until(() => bob.world.entities().length === 1);
      assert.ok(near(seen.pose(), BEYOND));
    });

    test("a stick slides along a wall, and a controller's poses are believed", patience, async (t) => {
      const ann = await play(t);
      const bob = await play(t, ann);
      ann.world.steer(1, 0.6);
      await ann.until(() => near(ann.self.pose(), { x: 10, y: 12 }, 0.3));
      ann.world.steer(0, 0);
      let { x, y } = await ann.rests();
      for (let frame = 0; frame < 30; frame++) {
        ann.world.place({ x: (x -= 0.05), y: (y -= 0.05), z: 1 });
        await sleep(16);
      }
      await ann.rests({ x, y });
      await bob.until(() => near(bob.world.entity(ann.self.id)?.pose(), { x, y }) && bob.world.entity(ann.self.id)?.pose().z === 1);
      assert.deepEqual(ann.causes, []);
    });

    test("a door that closes ends the path before it", patience, async (t) => {
      const ann = await play(t);
      const before = ann.world.map;
      await ann.meddle("speed", { x: 0 });
      await ann.until(() => ann.self.speed === 0);
      ann.world.walkTo(BEYOND);
      await ann.until(() => near(ann.world.route.at(-1), BEYOND));
      assert.ok(ann.world.route.length > 2 && near(ann.world.route[0], START));
      await ann.meddle("close", DOOR);
      await ann.until(() => ann.world.map !== before);
      assert.deepEqual([before?.open(DOOR.x, DOOR.y), ann.world.map?.open(DOOR.x, DOOR.y)], [true, false]);
      assert.equal(ann.world.walkTo(BEYOND), false);
      await ann.meddle("speed", { x: 16 });
      await ann.until(() => ann.self.speed === 16);
      assert.ok(near(await ann.rests(), { x: 9.5, y: 2.5 }, 0.5));

      const late = await play(t, ann);
      assert.equal(late.world.map?.open(DOOR.x, DOOR.y), false);
      await ann.meddle("open", DOOR);
      await ann.until(() => ann.world.walkTo(BEYOND));
      await ann.rests(BEYOND);
    });

    test("a stun, a teleport and a knock-back overrule the player without a signal", patience, async (t) => {
      const ann = await play(t);
      ann.world.walkTo(BEYOND);
      await ann.meddle("stun");
      await ann.until(() => ann.causes.length === 1);
      const held = await ann.rests();
      assert.equal(ann.world.walkTo({ x: 1, y: 1 }), true);
      await ann.meddle("hurt");
      await ann.until(() => ann.self.state.health === 99);
      assert.ok(near(ann.self.pose(), held));
      await ann.meddle("recover");
      await ann.until(() => ann.causes.length === 2);
      await ann.meddle("teleport", { x: 15.5, y: 9.5 });
      await ann.rests({ x: 15.5, y: 9.5 });
      await ann.meddle("knock back", { x: 17.5, y: 9.5 });
      await ann.rests({ x: 17.5, y: 9.5 });
      assert.deepEqual(ann.causes, ["stunned", "led", "teleported", "knocked_back"]);
    });

    test("a claim through a wall is one signal and one correction", patience, async (t) => {
      const ann = await play(t);
      await ann.meddle("teleport", { x: 9.5, y: 6.5 });
      await ann.rests({ x: 9.5, y: 6.5 });
      ann.world.place({ x: 11.5, y: 6.5 });
      await ann.until(() => ann.causes.includes("corrected") && near(ann.self.pose(), { x: 9.5, y: 6.5 }));
      assert.deepEqual((await ann.meddle("")).signals, ["in_wall"]);
    });

    test("a restless but honest player raises no signal", patience, async (t) => {
      const ann = await play(t);
      const random = seeded(5);
      for (let i = 0; i < 150; i++) {
        const choice = random();
        if (choice < 0.5) ann.world.walkTo({ x: random() * 20, y: random() * 12 });
        else if (choice < 0.85) ann.world.steer(random() * 2 - 1, random() * 2 - 1);
        else if (choice < 0.92) ann.world.face(random() * 7);
        else await ann.meddle("speed", { x: 4 + random() * 12 });
        await sleep(random() * 50);
      }
      await ann.until(() => ann.world.walkTo(START));
      await ann.rests(START);
      assert.deepEqual(ann.causes, []);
    });

    test("travel fetches the next map in pieces, and caches it", patience, async (t) => {
      const mapCache = new Map<string, Uint8Array>();
      const ann = await new Player(t, options(), { mapCache }).enter();
      const { id } = ann.self;
      await ann.meddle("travel").catch(() => undefined); // The seat may end before the answer.
      await ann.until(() => ann.world.seat?.kind === "cave");
      assert.deepEqual(ann.log.slice(0, 4), ["world meadow", `enter ${id}`, `leave ${id}`, "world cave"]);
      assert.deepEqual([ann.world.map?.width, ann.self.state.name], [512, "a walker of the cave"]);
      assert.deepEqual([...mapCache.values()].map((packed) => packed.length > 100_000), [false, true]);
      assert.equal(ann.world.walkTo({ x: 10.5, y: 12.5 }), true);
      await ann.rests({ x: 10.5, y: 12.5 });
    });

    test("a walk goes on through a cut, and the resumed view catches up", patience, async (t) => {
      const proxy = new Proxy(server.address);
      t.after(() => proxy.close());
      const ann = await new Player(t, options(await proxy.listen())).enter();
      const bob = await play(t, ann);
      await ann.until(() => ann.world.entities().length === 2);
      proxy.target = undefined;
      proxy.cut();
      await ann.until(() => ann.client.state === "resuming");
      assert.equal(ann.world.walkTo(BEYOND), true);
      bob.world.walkTo({ x: 2, y: 2 });
      await bob.meddle("hurt");
      await ann.until(() => near(ann.self.pose(), BEYOND));
      proxy.target = server.address;
      ann.client.wake();
      await ann.rests(BEYOND);
      await ann.until(() => near(ann.world.entity(bob.self.id)?.pose(), { x: 2, y: 2 }));
      assert.deepEqual(ann.log, ["world meadow", `enter ${ann.self.id}`, `enter ${bob.self.id}`, `change ${bob.self.id} 100 99`]);
      assert.deepEqual(ann.causes, []);
    });

    test("a reload finds the same entity where it was, and walks on", patience, async (t) => {
      const storage = memoryStorage();
      const first = await new Player(t, options(server.address, storage)).enter();
      first.world.walkTo(BEYOND);
      await first.rests(BEYOND);
      const { id } = first.self;
      const second = new Player(t, options(server.address, storage));
      await second.client.connect();
      await second.until(() => second.world.self);
      assert.equal(second.self.id, id);
      assert.ok(near(second.self.pose(), BEYOND));
      second.world.walkTo(START);
      await second.rests(START);
      assert.deepEqual(second.causes, []);
    });
  });
}
