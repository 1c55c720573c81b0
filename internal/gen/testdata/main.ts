// This program prints what the code generated from testdata/game does.
import { create } from "@bufbuild/protobuf";
import { ChatSay, ChatSaySchema, Hand, Mail_ReadReq, Object$, ShopBuyReq } from "./gen/shop_evenstep.js";
import type { ShopBuyRsp } from "./gen/shop_evenstep.js";

declare const console: { log(text: string): void };

const say: ChatSay = create(ChatSaySchema, { text: "hi" });
// @ts-expect-error The types are the messages' own, not any.
const wrong: ShopBuyRsp = say;

console.log([ShopBuyReq, ChatSay, Hand, Mail_ReadReq, Object$, say.text].join("\n"));
