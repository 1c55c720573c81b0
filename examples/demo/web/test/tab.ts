import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContext, Page } from "playwright-core";
import type { XY } from "../src/walk.js";

/** Only a failing test waits this long. */
const PATIENCE_MS = 60_000;
const TAG_BELOW_FEET = 18;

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

// Notes where the last frame drew each text, so that tests check what a player sees. A frame
// begins with the backdrop. It is a string because the compiler would add helpers to a function.
const WATCH_CANVAS = `{
  const pen = CanvasRenderingContext2D.prototype, { fillText, drawImage } = pen;
  window.drawn = {};
  pen.drawImage = function (...args) { window.drawn = {}; drawImage.apply(this, args); };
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

  hasLines(lines: string[]): Promise<void> {
    return this.shows("#log .text", lines);
  }

  /** Waits until the canvas shows a text at a place that passes the check, and returns the place. */
  async sees(text: string, where: (place: XY) => boolean = () => true): Promise<XY> {
    let place: XY | undefined;
    await eventually(async () => {
      const drawn = await this.page.evaluate<Record<string, XY | undefined>>("window.drawn");
      place = drawn[text];
      assert.ok(place && where(place), `"${text}" is not where it should be in ${JSON.stringify(drawn)}`);
    });
    assert.ok(place);
    return place;
  }

  /** Clicks on the ground, and waits until `watcher` sees the name tag arrive under that point. */
  async walk(name: string, to: XY, watcher: Tab): Promise<XY> {
    await this.page.mouse.click(to.x, to.y);
    return watcher.sees(name, ({ x, y }) => Math.hypot(x - to.x, y - to.y - TAG_BELOW_FEET) < 1);
  }

  private async enter(selector: string, text: string): Promise<void> {
    await this.page.fill(selector, text);
    await this.page.press(selector, "Enter");
  }
}
