import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, Page } from "playwright-core";
import { apart, type XY } from "../src/geometry.js";

/** Only a failing test waits this long. */
const PATIENCE_MS = 60_000;
/** At this size a cell is 30 pixels. */
export const VIEWPORT = { width: 900, height: 560 };
const CELL_PIXELS = 30;
/** Where the camera comes to rest with the player's own name tag, and how far above that the feet are. */
const OWN_TAG = { x: VIEWPORT.width / 2, y: VIEWPORT.height / 2 + CELL_PIXELS / 2 + 16 };
const TAG_BELOW_FEET = 16;

/** Repeats assertions until they hold. */
export async function eventually(check: () => unknown): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS;;) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(50);
  }
}

// Notes where the last frame drew each text, so that tests check what a player sees.
// It also leaves a pause between frames: without a GPU, two tabs would take every core.
// It is a string because the compiler would add helpers to a function.
const WATCH_CANVAS = `{
  const pen = CanvasRenderingContext2D.prototype, { fillText } = pen;
  window.drawn = {};
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => setTimeout(() => request((now) => { window.drawn = {}; draw(now); }), 50);
  pen.fillText = function (text, x, y, ...rest) { window.drawn[text] = { x, y }; fillText.call(this, text, x, y, ...rest); };
}`;

/** The page, used as a visitor would. */
export class Tab {
  /** Exceptions that nothing caught, and violations of the Content-Security-Policy. */
  readonly errors: string[] = [];

  constructor(readonly page: Page) {
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => {
      if (/Content.Security.Policy/i.test(message.text())) this.errors.push(message.text());
    });
  }

  static async open(context: BrowserContext, port: number, name: string): Promise<Tab> {
    const tab = new Tab(await context.newPage());
    await tab.page.addInitScript(WATCH_CANVAS);
    await tab.page.goto(`http://127.0.0.1:${port}/`);
    await eventually(async () => assert.notEqual(await tab.page.inputValue("#name"), ""));
    await tab.enter("#name", name);
    await tab.sees(name);
    return tab;
  }

  say(text: string): Promise<void> {
    return this.enter("#text", text);
  }

  texts(selector: string): Promise<string[]> {
    return this.page.locator(selector).allTextContents();
  }

  /** Waits until the elements have exactly these texts. */
  shows(selector: string, texts: string[]): Promise<void> {
    return eventually(async () => assert.deepEqual(await this.texts(selector), texts));
  }

  async isIn(scene: "town" | "fight" | "watch" | "replay"): Promise<void> {
    await this.page.waitForSelector(`body[data-scene="${scene}"]`);
  }

  /** Waits for the result, and returns its figures by name. */
  async card(verdict: RegExp): Promise<Record<string, string | undefined>> {
    await this.page.waitForSelector("#card:visible");
    assert.match(await this.page.innerText("#verdict"), verdict);
    const values = await this.texts("#figures dd");
    return Object.fromEntries((await this.texts("#figures dt")).map((name, i) => [name, values[i]]));
  }

  /** Where the last frame drew each text. */
  drawn(): Promise<Record<string, XY | undefined>> {
    return this.page.evaluate("window.drawn");
  }

  hasLines(lines: string[]): Promise<void> {
    return this.shows("#log .text", lines);
  }

  /** Waits until the canvas shows a text at a place that passes the check, and returns the place. */
  async sees(text: string, where: (place: XY) => boolean = () => true): Promise<XY> {
    let place: XY | undefined;
    await eventually(async () => {
      const drawn = await this.drawn();
      place = drawn[text];
      assert.ok(place && where(place), `"${text}" is not where it should be in ${JSON.stringify(drawn)}`);
    });
    assert.ok(place);
    return place;
  }

  /** Waits until the camera rests on the player, and returns how many cells from it another's name tag is. */
  async offset(own: string, other: string, where: (cells: XY) => boolean = () => true): Promise<XY> {
    const cells = ({ x, y }: XY) => ({ x: (x - OWN_TAG.x) / CELL_PIXELS, y: (y - OWN_TAG.y) / CELL_PIXELS });
    await this.sees(own, (place) => apart(place, OWN_TAG) < 1);
    return cells(await this.sees(other, (place) => where(cells(place))));
  }

  /** Clicks on the ground, so many cells from the player. */
  async click(own: string, { x, y }: XY): Promise<void> {
    await this.sees(own, (place) => apart(place, OWN_TAG) < 1);
    await this.page.mouse.click(OWN_TAG.x + x * CELL_PIXELS, OWN_TAG.y - TAG_BELOW_FEET + y * CELL_PIXELS);
  }

  private async enter(selector: string, text: string): Promise<void> {
    await this.page.fill(selector, text);
    await this.page.press(selector, "Enter");
  }
}
