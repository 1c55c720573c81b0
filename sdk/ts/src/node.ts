// The entry point for Node.

import { Client as CoreClient, type ClientOptions } from "./client.js";
import { hostClock, withPlatform } from "./platform/host.js";
import { nodeDial } from "./platform/node-dial.js";
import { nodeDialDatagrams } from "./platform/node-udp.js";
import { createSealing } from "./sealing.js";

export * from "./core.js";

/** A client over `tcp://`, `tls://`, `ws://` or `wss://`. It stores nothing unless it is given a `storage`. */
export class Client extends CoreClient {
  constructor(
    options: ClientOptions & {
      /** PEM certificates to trust instead of Node's own. */
      ca?: string | undefined;
    },
  ) {
    const clock = hostClock(() => performance.now());
    super(withPlatform({ ...options, sealing: options.sealing ?? createSealing() }, { dial: nodeDial(options.ca), dialDatagrams: nodeDialDatagrams(), clock }));
  }
}
