import type { Browser } from "playwright-core";
import { launch as launchWith } from "../../../../sdk/ts/test/rig/chromium.js";

export { skip } from "../../../../sdk/ts/test/rig/chromium.js";

/** A browser for pages that use no WebTransport. */
export function launch(): Promise<Browser> {
  return launchWith("--disable-quic");
}
