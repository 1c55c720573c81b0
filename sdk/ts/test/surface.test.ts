// Shows that the facts in api/typescript.txt vanish on a break, and only then.

import assert from "node:assert/strict";
import { test } from "node:test";
import ts from "typescript";
import { surface } from "./rig/surface.js";

const SOURCE = `
  export type State = "idle" | "open";
  export interface Options { url: string; lane?: boolean; ready?: (state: State) => void }
  export interface Stats { readonly sent: number }
  interface Hidden { depth: number }
  class Seat { leave(): void {} }
  export { Seat };
  export class Client<T> {
    name = "";
    private secret = 1;
    /** @internal */ inner(): void {}
    constructor(options: Options) {}
    static make(): void {}
    stats(): Stats { throw 0; }
    join(target: { kind: string }, wait?: number): Hidden { throw 0; }
  }
  export const Codes = { full: 1 } as const;`;

function factsOf(text: string): Set<string> {
  const options = { strict: true, noLib: true, types: [] };
  const host = { ...ts.createCompilerHost(options), getSourceFile: (name: string) => ts.createSourceFile(name, text, ts.ScriptTarget.ES2020, true) };
  return surface(ts.createProgram(["/main.ts"], options, host), new Map([["main", "/main.ts"]]));
}

function lost(from: string, to: string): string[] {
  assert.ok(SOURCE.includes(from), from);
  const after = factsOf(SOURCE.replace(from, to));
  return [...factsOf(SOURCE)].filter((fact) => !after.has(fact));
}

test("an addition or a private change loses no fact", () => {
  for (const [from, to] of [
    ['"open"', '"open" | "closed"'],
    ["lane?: boolean", "lane?: boolean; more?: number"],
    ["(state: State)", "(state: State, why: string)"],
    ["sent: number", "sent: number; readonly lost: number"],
    ["kind: string", "kind: string; more?: number"],
    ["wait?: number", "wait?: number, more?: string"],
    ["Client<T> {", "Client<T> { close(): void {}"],
    ["full: 1", "full: 1, late: 2"],
    ["secret = 1", "other = ''"],
    ["inner()", "other()"],
    ["options: Options", "config: Options"],
  ] as const) {
    assert.deepEqual(lost(from, to), [], to);
  }
});

test("each kind of break loses a fact that names it", () => {
  for (const [from, to, fact] of [
    [' | "open"', ' | "opened"', 'main/State may be "open"'],
    ["export interface Stats", "interface Stats", "main exports Stats from main/Stats"],
    ["export { Seat }", "export type { Seat }", "main exports Seat as a value"],
    ["url: string", "url: string; token: string", "main/Options requires [url]"],
    ["lane?: boolean", "lane?: number", "main/Options.lane: boolean | undefined"],
    ["sent: number", "sent?: number", "main/Stats.sent: number"],
    ["depth", "height", "main/Client.join().depth: number"],
    ["kind: string", "kind: string; id: string", "main/Client.join(0) requires [kind]"],
    ["wait?: number", "wait: number | undefined", "main/Client.join takes arguments: 1"],
    ["options: Options", "options: Options, more: number", "new main/Client takes arguments: 1"],
    ["name =", "readonly name: string =", "main/Client.name can be set"],
    ["stats()", "private stats()", "main/Client.stats: function"],
    ["static make", "make", "static main/Client.make: function"],
    ["Client<T>", "Client<T extends string>", "main/Client<0> extends: unknown"],
    ["full: 1", "full: 2", "main/Codes.full: 1"],
  ] as const) {
    assert.ok(lost(from, to).includes(fact), `${to} lost only: ${lost(from, to).join("; ")}`);
  }
});
