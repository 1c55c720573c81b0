import assert from "node:assert/strict";
import { after, before, suite, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Browser } from "playwright-core";
import { apart } from "../src/geometry.js";
import { launch, skip } from "./chromium.js";
import { Command } from "./demo-server.js";
import { Proxy } from "./proxy.js";
import { eventually, Tab, VIEWPORT } from "./tab.js";

const HASH = "This tab’s final hash";

suite("fights in Chromium", { skip }, () => {
  const command = new Command();
  let browser: Browser | undefined;
  before(async () => {
    browser = await launch();
    command.build();
    command.buildSpectator();
  });
  after(async () => {
    await browser?.close();
    command.remove();
  });

  async function annAndBob(t: TestContext, map: string[], delayMs: number) {
    assert.ok(browser);
    const context = await browser.newContext({ viewport: VIEWPORT });
    t.after(() => context.close());
    const server = await command.demo(t, "--map", command.map(map));
    const proxy = await Proxy.start(t, server.port);
    proxy.delayMs = delayMs;
    const [ann, bob] = await Promise.all([Tab.open(context, proxy.port, "Ann"), Tab.open(context, proxy.port, "Bob")]);
    return { ann, bob, server, noErrors: () => assert.deepEqual([...ann.errors, ...bob.errors], []) };
  }

  const health = async (tab: Tab) => (await tab.texts("#hud .health")).map(Number);
  // A starved tab counts as away now and then.
  const hasFighters = (tab: Tab, names: string[]) =>
    eventually(async () => assert.deepEqual((await tab.texts("#hud bdi")).map((text) => text.replace(" · away", "")), names));
  const ping = async (tab: Tab) => Number(/\d+/.exec(await tab.page.innerText("#ping"))?.[0]);

  /** In a corridor, goes for Bob and attacks for as long as the fight is on and `more` holds. The fight's time limit bounds it. */
  async function annAttacks(ann: Tab, more: () => Promise<boolean> = () => Promise.resolve(true)): Promise<void> {
    const { keyboard } = ann.page;
    while ((await ann.page.getAttribute("body", "data-scene")) === "fight" && (await more())) {
      const { Ann: here, Bob: there } = await ann.drawn();
      const way = here && there && there.x < here.x ? "ArrowLeft" : "ArrowRight";
      // A key that is held when the fight ends would walk her off her spot.
      const standing = (await health(ann)).every((left) => left > 0) && Number(await ann.page.innerText("#seconds")) > 10;
      if (standing) await keyboard.down(way);
      await keyboard.press("KeyJ");
      await keyboard.press("KeyU");
      await sleep(80);
      await keyboard.up(way);
    }
  }

  test("two tabs duel behind 150 ms, one reloads, and both end on the hash of a native client", async (t) => {
    // In a long corridor no monster is near enough to catch a click, and nobody can lose their way.
    const { ann, bob, server, noErrors } = await annAndBob(t, [".".repeat(600)], 75);
    const { x } = await ann.offset("Ann", "Bob");
    await ann.click("Ann", { x: x + (x < 0 ? 2 : -2), y: 0 });
    const spot = await ann.offset("Ann", "Bob", (place) => Math.abs(Math.abs(place.x) - 2) < 0.1);
    assert.ok((await ping(ann)) >= 150);

    await ann.click("Ann", { x: spot.x, y: spot.y - 0.6 });
    await bob.shows("#question", ["Ann challenges you to a duel!"]);
    await bob.page.click("#yes");
    await Promise.all([ann.isIn("fight"), bob.isIn("fight")]);
    const native = command.spectate(t, server.port);
    assert.equal(await native(), "watching");

    // More than one blow, which might be only predicted.
    const bobIsHurt = async () => Number((await health(bob))[0]) < 90;
    await annAttacks(ann, async () => !(await bobIsHurt()));
    // While Bob is away, an autopilot fights for him.
    await ann.page.keyboard.down("KeyI");
    await bob.page.reload();
    await bob.isIn("fight");
    await hasFighters(bob, ["Bob", "Ann"]);
    await eventually(async () => assert.ok(await bobIsHurt(), (await bob.texts("#hud, #waiting, #toast")).join()));
    await ann.page.keyboard.up("KeyI");
    // Bob's input counts again: he is hurt, so he can drink.
    await eventually(async () => {
      await bob.page.keyboard.press("KeyH");
      assert.notEqual(await bob.page.getAttribute("#potion", "data-count"), "2");
    });
    await annAttacks(ann);

    const [hers, his, hash] = await Promise.all([ann.card(/Victory|draw/), bob.card(/Defeat|draw/), native()]);
    assert.match(hash, /^[0-9a-f]{16}$/);
    assert.deepEqual([hers[HASH], his[HASH]], [hash, hash]);
    assert.ok(Number(hers.Damage) > 0);
    assert.ok(Number(await bob.page.textContent("#rollbacks")) > 0);
    const name = hers.Gold ? "Ann ★1" : "Ann";
    await ann.offset(name, "Bob", (place) => apart(place, spot) < 0.2);
    await bob.offset("Bob", name, (place) => apart(place, { x: -spot.x, y: -spot.y }) < 0.2);

    await t.test("its replay seeks, pauses and changes speed, also from a link", async () => {
      const last = await health(ann);
      await bob.page.close();
      await ann.page.click("#again");
      await ann.isIn("replay");
      await ann.page.reload();
      await ann.isIn("replay");
      await ann.page.click("#pause");
      await hasFighters(ann, ["Ann", "Bob"]);
      const end = (await ann.page.getAttribute("#seek", "max")) ?? "";
      await ann.page.fill("#seek", end);
      await ann.shows("#hud .health", last.map(String));
      await ann.page.fill("#seek", "1");
      await ann.shows("#hud .health", ["100", "100"]);
      await ann.shows("#pause", ["Play"]);
      assert.equal(await ann.page.inputValue("#seek"), "1");

      await ann.page.fill("#seek", String(Number(end) - 120));
      await ann.page.click("#speed");
      await ann.shows("#speed", ["2×"]);
      await ann.page.click("#pause");
      await ann.shows("#pause", ["Again"]);
      assert.deepEqual(await health(ann), last);
      await ann.page.click("#leave");
      await ann.isIn("town");
      await ann.page.evaluate("location.hash = '#replay=none'");
      await eventually(async () => assert.match(await ann.page.innerText("#toast"), /no such replay/));
    });
    noErrors();
  });

  test("a key finds a monster, and another tab watches that fight on a bad network", async (t) => {
    // Here the nearest is a slime, against which a guard lasts for the whole fight.
    const { ann, bob, noErrors } = await annAndBob(t, [".".repeat(60)], 0);
    await bob.page.click("#spoil");
    await ann.page.keyboard.press("KeyF");
    await ann.isIn("fight");
    await ann.page.keyboard.down("KeyI");
    await bob.sees("Ann · fighting");
    await bob.page.click("#live button");
    await bob.isIn("watch");
    await hasFighters(bob, ["Ann", "Slime"]);
    await eventually(async () => assert.ok(Number((await health(bob))[0]) < 100));
    await eventually(async () => assert.ok((await ping(bob)) >= 150));

    await ann.page.click("#leave");
    await ann.card(/Defeat/);
    await bob.isIn("town");
    await bob.sees("Ann");
    noErrors();
  });

  test("a quick match finds a rival, can be cancelled, and falls back on an ogre; roses and shouts arrive", async (t) => {
    const { ann, bob, noErrors } = await annAndBob(t, [".".repeat(60)], 0);
    // The ogre comes after 4 s, and in a starved tab a real click can take as long.
    const press = (tab: Tab, button: string) => tab.page.dispatchEvent(`${button}:visible`, "click");
    await Promise.all([press(ann, "#quick"), press(bob, "#quick")]);
    await Promise.all([ann.isIn("fight"), bob.isIn("fight")]);
    await hasFighters(ann, ["Ann", "Bob"]);
    await bob.page.click("#leave");
    assert.equal((await ann.card(/Victory/)).Gold, "+25");
    await ann.shows("#gold", ["525"]);
    await bob.card(/Defeat/);

    // Were Bob's ticket still there, Ann would meet him.
    await press(bob, "#quick");
    await press(bob, "#unqueue");
    await press(bob, "#buy");
    await bob.shows("#purse b", ["498", "1"]);
    await ann.page.click("#quick");
    await eventually(async () => assert.match(await ann.page.innerText("#queue"), /rival: [1-9]/));

    await bob.page.click("#give");
    await bob.page.check("#shouting");
    await bob.say("<b>Good luck</b>");
    await ann.isIn("fight");
    await hasFighters(ann, ["Ann", "Ogre"]);
    await ann.page.click("#leave");
    await ann.page.reload();
    await ann.shows("#giver", ["Bob has sent you a rose."]);
    await ann.shows(".shout .text", ["<b>Good luck</b>"]);
    await ann.page.click("#take");
    await ann.shows("#purse b", ["525", "1"]);
    await bob.shows("#purse b", ["498", "0"]);
    noErrors();
  });
});
