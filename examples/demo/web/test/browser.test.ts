import assert from "node:assert/strict";
import { after, before, suite, test, type TestContext } from "node:test";
import type { Browser } from "playwright-core";
import { apart, type XY } from "../src/geometry.js";
import { launch, skip } from "./chromium.js";
import { Command } from "./demo-server.js";
import { Proxy } from "./proxy.js";
import { eventually, Tab, VIEWPORT } from "./tab.js";

suite("the demo in Chromium", { skip }, () => {
  const command = new Command();
  let browser: Browser | undefined;
  before(async () => {
    browser = await launch();
    command.build();
  });
  after(async () => {
    await browser?.close();
    command.remove();
  });

  /** Two tabs of one window. Ann's goes through the proxy, and so does Bob's if they are to share an origin. */
  async function annAndBob(t: TestContext, { sameOrigin = false, flags = [] as string[] } = {}) {
    assert.ok(browser);
    const context = await browser.newContext({ viewport: VIEWPORT });
    t.after(() => context.close());
    const server = await command.demo(t, ...flags);
    const proxy = await Proxy.start(t, server.port);
    const ann = await Tab.open(context, proxy.port, "Ann");
    const bob = await Tab.open(context, sameOrigin ? proxy.port : server.port, "Bob");
    const noErrors = () => assert.deepEqual([...ann.errors, ...bob.errors], []);
    return { ann, bob, proxy, server, noErrors };
  }

  const near = (goal: XY) => (place: XY) => apart(place, goal) < 0.2;

  /** Ann clicks some cells east of Bob, where no monster strays. Returns where Bob then has her. */
  async function annWalks(ann: Tab, bob: Tab, east: number): Promise<XY> {
    const { x, y } = await ann.offset("Ann", "Bob");
    await ann.click("Ann", { x: x + east, y });
    await ann.offset("Ann", "Bob", near({ x: -east, y: 0 }));
    return bob.offset("Bob", "Ann", near({ x: east, y: 0 }));
  }

  test("two tabs see each other walk, and a cut loses nothing", async (t) => {
    const { ann, bob, proxy, noErrors } = await annAndBob(t);
    await annWalks(ann, bob, 2);
    await ann.say("Ann before");
    await bob.sees("Ann before");

    // First each end writes a line that never arrives, then the socket is reset.
    proxy.swallow();
    await ann.say("Ann in flight");
    await bob.say("Bob in flight");
    await bob.hasLines(["Ann before", "Bob in flight"]);
    await eventually(() => assert.ok(proxy.swallowed.up > 0 && proxy.swallowed.down > 0));
    proxy.cut();
    await ann.shows("#state", ["Reconnecting"]);
    await bob.sees("Ann · away");

    const during = (name: string) => [1, 2, 3, 4, 5].map((n) => `${name} ${n}`);
    for (const text of during("Ann")) await ann.say(text);
    for (const text of during("Bob")) await bob.say(text);
    await bob.click("Bob", { x: -3, y: 0 });
    await bob.offset("Bob", "Ann · away", near({ x: 5, y: 0 }));
    await bob.hasLines(["Ann before", "Bob in flight", ...during("Bob")]);
    await ann.hasLines(["Ann before"]);

    proxy.restore();
    await ann.shows("#unsent p", []);
    // A last line, behind which no copy can still be on its way.
    await ann.say("Ann after");
    const all = ["Ann before", "Bob in flight", ...during("Bob"), "Ann in flight", ...during("Ann"), "Ann after"];
    await ann.hasLines(all);
    await bob.hasLines(all);
    await ann.offset("Ann", "Bob", near({ x: -5, y: 0 }));
    await bob.sees("Ann");
    await ann.shows("#corrections", ["0"]);
    // A resync would have filled the log from the history too, but it clears the notices.
    assert.match((await ann.texts(".notice")).join("\n"), /Connection lost.*\nResumed after/);
    noErrors();
  });

  test("the button cuts the connection, which heals", async (t) => {
    const { ann, bob, noErrors } = await annAndBob(t);
    await ann.page.click("#cut");
    await Promise.all([bob.sees("Ann · away"), ann.say("from the dark")]);
    await bob.hasLines(["from the dark"]);
    await ann.shows("#state", ["Connected"]);
    assert.match(await ann.page.innerText("#ping"), /^ping <?\d+ ms$/);
    noErrors();
  });

  test("keys walk, but not while typing", async (t) => {
    // So small that Ann cannot walk out of Bob's picture.
    const { ann, bob, noErrors } = await annAndBob(t, { flags: ["--map", command.map(Array<string>(11).fill(".".repeat(11)))] });
    const start = await bob.offset("Bob", "Ann");
    await ann.page.keyboard.down("ArrowRight");
    await bob.offset("Bob", "Ann", ({ x, y }) => x > start.x + 1 && Math.abs(y - start.y) < 0.2);
    await ann.page.keyboard.up("ArrowRight");
    await ann.page.keyboard.press("Enter");
    await ann.page.keyboard.type("wasd\n");
    await bob.hasLines(["wasd"]);
    noErrors();
  });

  test("on another map a blink crosses six cells, and then must cool down", async (t) => {
    // In a long corridor no monster is near enough to catch a click.
    const { ann, bob, noErrors } = await annAndBob(t, { flags: ["--map", command.map([".".repeat(600)])] });
    const { x } = await bob.offset("Bob", "Ann");
    const way = x < 0 ? 1 : -1;
    await ann.click("Ann", { x: -x + way * 1.5, y: 0 });
    await bob.offset("Bob", "Ann", near({ x: way * 1.5, y: 0 }));
    await ann.page.keyboard.press("Digit2");
    await ann.page.waitForSelector("#blink:disabled");
    await bob.offset("Bob", "Ann", near({ x: way * 7.5, y: 0 }));
    noErrors();
  });

  test("each tab is a guest of its own, and stays it over a reload", async (t) => {
    const { ann, bob, noErrors } = await annAndBob(t, { sameOrigin: true });
    await annWalks(ann, bob, 2);
    await ann.say("remember me");
    await bob.hasLines(["remember me"]);
    await ann.page.reload();
    await ann.hasLines(["remember me"]);
    await ann.offset("Ann", "Bob", near({ x: -2, y: 0 }));
    assert.equal(await ann.page.inputValue("#name"), "Ann");
    await bob.shows("#players", ["2"]);

    // Like a duplicated tab, a window that a page opens gets a copy of its sessionStorage.
    await ann.page.evaluate("void open(location.href)");
    await bob.shows("#players", ["3"]);
    noErrors();
  });

  test("tabs find their way back into a restarted server", async (t) => {
    const { ann, bob, proxy, server, noErrors } = await annAndBob(t, { sameOrigin: true });
    await ann.say("old server");
    await bob.hasLines(["old server"]);
    await server.stop();
    proxy.target = (await command.demo(t)).port;
    await Promise.all([ann.hasLines([]), bob.hasLines([])]);
    await ann.say("new server");
    await bob.hasLines(["new server"]);
    assert.deepEqual(await bob.texts("#log .who"), ["Ann"]);
    noErrors();
  });

  test("a tab says why an operator keeps it out", async (t) => {
    assert.ok(browser);
    const context = await browser.newContext({ viewport: VIEWPORT });
    t.after(() => context.close());
    const { port, admin } = await command.demo(t);
    const ann = await Tab.open(context, port, "Ann");
    const order = async (action: string, data: object) => assert.ok((await context.request.post(`${admin}/api/${action}`, { data })).ok());
    const { items } = (await (await context.request.get(`${admin}/api/sessions`)).json()) as { items: { user: string }[] };

    await order("maintenance", { on: true, reason: "<b>new maps</b>", end_sessions: true });
    await ann.shows("#barred:visible p", ["Closed for maintenance", "<b>new maps</b>", "You will be let in when it is over."]);
    await order("maintenance", { on: false });
    await ann.shows("#barred:visible", []);

    await order("ban", { user: items[0]?.user, reason: "speed" });
    const banned = ["You are banned", "speed", "The ban has no end."];
    await ann.shows("#barred:visible p", banned);
    await ann.page.reload();
    await ann.shows("#barred:visible p", banned);
    assert.deepEqual(ann.errors, []);
  });

  test("markup in names and chat stays text", async (t) => {
    const { ann, bob, proxy, noErrors } = await annAndBob(t);
    const name = "<img src=x><b>Eve";
    const line = '<script>document.title="run"</script><img src=x onerror="document.title=1"> &amp;';
    const eve = await Tab.open(ann.page.context(), proxy.port, name);
    await eve.say(`\u202e${line}`);
    await bob.hasLines([line]);
    await bob.sees(name);
    assert.deepEqual(await bob.texts("#log .who"), [name]);
    assert.equal(await bob.page.locator("#log").locator("img, b, script").count(), 0);
    assert.equal(await bob.page.title(), "Evenstep Vale");
    noErrors();
  });
});
