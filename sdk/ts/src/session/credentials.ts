import type { Storage } from "../platform/platform.js";

/** A token, or a function that is asked for one whenever a login needs it. */
export type Token = string | (() => string | Promise<string>);

/** Chooses the token of each login and keeps the credential that the server issues. */
export class Credentials {
  private issued = "";
  private asking: Promise<string> | undefined;

  constructor(
    private readonly token: Token | undefined,
    private readonly storage: Storage | undefined,
    private readonly key: string,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Connections that come and go while the game's function runs share its answer: it may be a prompt. */
  next(): string | Promise<string> {
    const token = this.token;
    if (this.issued) return this.issued;
    if (token === undefined) return this.withStorage((storage) => storage.getItem(this.key)) ?? "";
    if (typeof token === "string") return token;
    return (this.asking ??= Promise.resolve().then(token));
  }

  /** The answer was sent or was a failure, so the next login asks again: it may be a one-time code. */
  spend(): void {
    this.asking = undefined;
  }

  keep(credential: string): void {
    if (!credential) return;
    this.issued = credential;
    this.withStorage((storage) => {
      storage.setItem(this.key, credential);
    });
  }

  forget(): void {
    this.issued = "";
    this.withStorage((storage) => {
      storage.removeItem(this.key);
    });
  }

  /** Storage that is full or forbidden must not stop the game. */
  private withStorage<T>(use: (storage: Storage) => T): T | undefined {
    try {
      return this.storage && use(this.storage);
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }
}
