import { explain, Failure, fetchReplay, get, post, token, type Fleet, type FleetNode, type Maintenance, type Outcome } from "./api.js";
import { ask, check, field, toast } from "./dialog.js";
import { h, select, text, type Child } from "./dom.js";
import { plural } from "./format.js";
import { refreshNow } from "./view.js";

async function act(path: string, order: object, done: (outcome: Outcome) => Child[]): Promise<void> {
  const outcome = await post(path, order);
  const missing = outcome.missing.map(({ node_name, error }) => ` ${node_name} was not told: ${error}.`);
  toast(missing.length > 0 ? "warn" : "good", ...done(outcome), ...missing);
  refreshNow();
}

const SHOWN = "Reason, which the player's client is told";

export function kick(user: string): void {
  const reason = h("input", { maxLength: 512 });
  void ask({
    title: ["Kick ", text(user)],
    about: "Ends the session and gives up its seats. The player can log in again.",
    fields: [field(SHOWN, reason)],
    verb: "Kick",
    dangerous: true,
    submit: () => act("kick", { user, reason: reason.value }, () => ["Kicked ", text(user), "."]),
  });
}

/** Without a user it asks for one. */
export function ban(known?: string): void {
  const user = h("input", { required: true, maxLength: 256 });
  const reason = h("input", { maxLength: 512 });
  const day = 24 * 3600;
  const lengths = { "1 hour": 3600, "1 day": day, "7 days": 7 * day, "30 days": 30 * day, "For good": 0 };
  const seconds = select("Length", Object.entries(lengths).map(([label, value]) => [String(value), label]), String(day));
  void ask({
    title: ["Ban ", known === undefined ? "a user" : text(known)],
    about: "Ends the session, and refuses logins and calls over HTTP on every node.",
    fields: [known === undefined && field("User id", user), field(SHOWN, reason), field("Length", seconds)],
    verb: "Ban",
    dangerous: true,
    submit() {
      const order = { user: known ?? user.value.trim(), reason: reason.value, seconds: Number(seconds.value) };
      return act("ban", order, () => ["Banned ", text(order.user), "."]);
    },
  });
}

export function unban(user: string): void {
  void ask({
    title: ["Lift the ban on ", text(user)],
    about: "The player can log in again at once.",
    verb: "Lift",
    submit: () => act("unban", { user }, () => ["Lifted the ban on ", text(user), "."]),
  });
}

export function drain(node: FleetNode, fleet: Fleet): void {
  const others = fleet.items.filter((other) => other.id !== node.id && other.state === "ready");
  const last = (["gateway", "game"] as const).filter((role) => node[role] && !others.some((other) => other[role]));
  const warn = (words: string) => h("p", { className: "notice warn" }, words);
  void ask({
    title: ["Drain ", text(node.name)],
    about: `It does what SIGTERM does, and cannot be undone. The node has ${plural(node.sessions, "session")} and ${plural(node.rooms, "room")}.`,
    fields: [
      last.length > 0 && warn(`It is the last ready ${last.join(" and ")} node: nobody can play until another starts.`),
      node.id === fleet.self && warn("It serves this page, which will stop answering."),
    ],
    verb: "Drain",
    dangerous: true,
    submit: () => act("drain", { node: node.id }, () => [text(node.name), " is draining."]),
  });
}

export function announce(): void {
  const words = h("textarea", { required: true, maxLength: 2000, rows: 3 });
  void ask({
    title: ["Announce"],
    about: "Goes to every session on every node, once.",
    fields: [field("Text", words)],
    verb: "Send",
    submit: () => act("announce", { text: words.value }, ({ sessions = 0 }) => [`Sent to ${plural(sessions, "session")}.`]),
  });
}

export function maintain(now: Maintenance): void {
  const on = h("input", { type: "checkbox", checked: now.on });
  const end = h("input", { type: "checkbox", checked: now.end_sessions });
  const reason = h("input", { maxLength: 512, value: now.reason });
  const allow = h("textarea", { rows: 4, value: now.allow.join("\n"), spellcheck: false });
  void ask({
    title: ["Maintenance"],
    about: "Only the listed users can log in. The others' clients are told why, and keep trying.",
    fields: [
      check("Maintenance is on", on),
      field(SHOWN, reason),
      field("Allowed user ids, one a line", allow),
      check("Also end the sessions of all others", end),
    ],
    verb: "Apply",
    submit() {
      const users = allow.value.split("\n").map((line) => line.trim());
      const order = { on: on.checked, reason: reason.value, allow: users.filter(Boolean), end_sessions: end.checked };
      return act("maintenance", order, () => [`Maintenance is ${order.on ? "on" : "off"}.`]);
    },
  });
}

export function downloadReplay(kind: string, match: string): void {
  fetchReplay(kind, match)
    .then((blob) => {
      const href = URL.createObjectURL(blob);
      h("a", { href, download: `${match}.replay` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    })
    .catch((error: unknown) => toast("bad", explain(error)));
}

export function signIn(): Promise<void> {
  const secret = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  return ask({
    title: ["Evenstep console"],
    about: "This address needs the console's token. Only this tab keeps it.",
    fields: [field("Token", secret)],
    verb: "Sign in",
    required: true,
    async submit() {
      token.set(secret.value.trim());
      await get("nodes").catch((error: unknown) => {
        token.forget();
        throw error instanceof Failure && error.status === 401 ? new Error("that is not the token") : error;
      });
    },
  });
}
