// This program prints what the code generated from testdata/game does.
import { create } from "@bufbuild/protobuf";
import { Asset, Badge, Emote, Move, MoveSchema, Score, ScoreSchema } from "./gen/delivery_evenstep.js";
import { ChatSay, ChatSaySchema, Hand, Mail_ReadReq, Object$, ShopBuyReq } from "./gen/shop_evenstep.js";
import type { ShopBuyRsp } from "./gen/shop_evenstep.js";

declare const console: { log(text: string): void };

const say: ChatSay = create(ChatSaySchema, { text: "hi" });
// @ts-expect-error The types are the messages' own, not any.
const wrong: ShopBuyRsp = say;

console.log([ShopBuyReq, ChatSay, Hand, Mail_ReadReq, Object$, say.text].join("\n"));
console.log([Move, Score, Emote, Badge, Asset].join("\n"));
// The keys above must be the names that the runtime gives those fields.
console.log([MoveSchema.fields[1], ScoreSchema.fields[0]].map((field) => field?.localName).join(" "));
