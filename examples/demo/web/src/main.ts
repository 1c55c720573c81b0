import { Client } from "@evenstep/client";
import { showChat } from "./chat.js";
import { Connection } from "./connection.js";
import { bindControls } from "./controls.js";
import { element } from "./dom.js";
import { showOverlay } from "./overlay.js";
import { Guest, tabStorage } from "./guest.js";
import { showName } from "./name.js";
import { Stage } from "./stage.js";
import { showStatus } from "./status.js";
import { TownScene } from "./town/scene.js";
import { Town } from "./town/town.js";

const connection = new Connection();
const storage = tabStorage();
const client = new Client({ url: new URL(".", location.href).href.replace(/^http/, "ws"), dial: connection.dial, storage });
const guest = new Guest(client, storage);
const town = new Town(client);
const stage = new Stage(element("stage", HTMLCanvasElement), new TownScene(client, town));

const notice = showChat(client, guest, town);
showName(guest, town, notice);
showStatus(client, connection, notice);
showOverlay(client, connection, town, stage);
bindControls(stage);
guest.start();
