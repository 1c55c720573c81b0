import { Client } from "@evenstep/client";
import { showChat } from "./chat.js";
import { Connection } from "./connection.js";
import { bindControls } from "./controls.js";
import { element } from "./dom.js";
import { Guest, tabStorage } from "./guest.js";
import { Plaza } from "./plaza.js";
import { showRoster } from "./roster.js";
import { Stage } from "./stage.js";
import { showStatus } from "./status.js";

const connection = new Connection();
const storage = tabStorage();
const client = new Client({ url: new URL(".", location.href).href.replace(/^http/, "ws"), dial: connection.dial, storage });
const guest = new Guest(client, storage);
const plaza = new Plaza(client);
const stage = new Stage(element("stage", HTMLCanvasElement), plaza, client);

const notice = showChat(client, guest, plaza);
showRoster(guest, plaza, notice);
showStatus(client, connection, notice);
bindControls(guest, plaza, stage);
guest.start();
