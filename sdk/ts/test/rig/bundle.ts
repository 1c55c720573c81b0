import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";

/** Bundles an entry point as a game would, and runs it where only the language and `globals` exist. */
export function loadBundle(entry: string, globals: object): unknown {
  const { outputFiles } = buildSync({
    entryPoints: [fileURLToPath(new URL(`../../src/${entry}`, import.meta.url))],
    bundle: true,
    write: false,
    globalName: "bundle",
  });
  return runInNewContext(`${outputFiles[0]?.text ?? ""}; bundle`, globals);
}
