// The game that Chromium runs. The test drives it through a handle.

import { Client } from "@evenstep/client/browser";
import { Pose, Ready } from "../gen/classes_evenstep.js";
import { Numbered, Say } from "../gen/fixture_evenstep.js";

export class Game {
  readonly client: Client;
  readonly numbers: number[] = [];
  readonly faults: string[] = [];
  /** Failed connections and attempts. */
  retries = 0;
  pose: { step: number; bytes: number } | undefined;
  ready = 0;
  sent = 0;
  private step = 0;

  constructor(url: string[], hash: number[]) {
    this.client = new Client({ url, serverCertificateHashes: [{ algorithm: "sha-256", value: Uint8Array.from(hash) }] });
    this.client.on("error", (error) => this.faults.push(String(error)));
    this.client.on("resync", () => this.faults.push("resync"));
    this.client.on("retry", () => this.retries++);
    this.client.on(Numbered, ({ number }) => this.numbers.push(number));
    this.client.on(Pose, ({ step, padding }) => (this.pose = { step, bytes: padding.length }));
    this.client.on(Ready, ({ step }) => (this.ready = step));
  }

  /** Sends a control and a soft message with the next number. */
  count(): void {
    this.client.send(Numbered, { number: ++this.sent, padding: new Uint8Array(100) });
    this.client.send(Ready, { step: this.sent });
  }

  async sayAndClose(roomId: string, text: string): Promise<void> {
    (await this.client.join({ roomId })).send(Say, { text });
    this.client.close();
  }

  /** Sends a pose, and reports whether one of that size has come back. */
  echo(bytes: number): boolean {
    this.client.send(Pose, { step: ++this.step, padding: new Uint8Array(bytes) });
    return this.pose?.bytes === bytes;
  }
}

Object.assign(globalThis, { Game });
