import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Browser } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

const executablePath =
  process.env.CHROMIUM === undefined || process.env.CHROMIUM === ""
    ? (process.env.PATH ?? "")
        .split(delimiter)
        .flatMap((folder) => NAMES.map((name) => join(folder, name)))
        .find((path) => existsSync(path))
    : process.env.CHROMIUM;

const MISSING = "Chromium is not on PATH; install it, or name it in $CHROMIUM";

/** Why the browser tests do not run, or false if they must. */
export const skip = !executablePath && process.env.EVENSTEP_NO_SKIP !== "1" && MISSING;

export function launch(...flags: string[]): Promise<Browser> {
  if (!executablePath) throw new Error(MISSING);
  return chromium.launch({ executablePath, args: ["--disable-gpu", ...flags] });
}
