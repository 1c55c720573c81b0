import type { BattleEvent, Notice } from "./frame.js";

interface News<Event> {
  readonly events: BattleEvent<Event>[];
  readonly notices: Notice[];
}

/** Holds events and notices until a frame takes them, and knows which are still owed. */
export class Backlog<Event> {
  private news: News<Event> = { events: [], notices: [] };
  private readonly predicted = new Map<string, BattleEvent<Event>>();
  /** The kind of each command that has no notice yet, by id. */
  private readonly commands = new Map<number, number>();

  get size(): number {
    return this.news.events.length + this.news.notices.length;
  }

  gave(id: number, kind: number): void {
    this.commands.set(id, kind);
  }

  add({ events, notices }: News<Event>): void {
    for (const event of events) {
      if (event.status === "predicted") this.predicted.set(event.key, event);
      else this.predicted.delete(event.key);
      this.news.events.push(event);
    }
    for (const notice of notices) {
      this.commands.delete(notice.id);
      this.news.notices.push(notice);
    }
  }

  /** Says what a module that has trapped no longer can. */
  abandon(): void {
    this.add({
      events: [...this.predicted.values()].map((event) => ({ ...event, status: "cancelled" })),
      notices: [...this.commands].map(([id, kind]) => ({ id, kind, fate: "ended", tick: 0 })),
    });
  }

  take(): News<Event> {
    const { news } = this;
    this.news = { events: [], notices: [] };
    return news;
  }
}
