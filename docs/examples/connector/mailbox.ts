// Stands in for a system's own client: a queue that lends each message until it is deleted.
export interface Mail {
  readonly id: number;
  readonly body: string;
}

export class Mailbox {
  readonly #mails = new Map<Mail, { lentUntil: number }>();
  #posted = 0;

  get size(): number {
    return this.#mails.size;
  }

  async post(bodies: readonly string[]): Promise<void> {
    for (const body of bodies) this.#mails.set({ id: ++this.#posted, body }, { lentUntil: 0 });
  }

  async borrow(most: number, ms: number): Promise<Mail[]> {
    const free = [...this.#mails].filter(([, { lentUntil }]) => lentUntil <= Date.now());
    const mails = free.slice(0, most).map(([mail]) => mail);
    await this.lend(mails, ms);
    return mails;
  }

  async lend(mails: readonly Mail[], ms: number): Promise<void> {
    for (const mail of mails) {
      if (this.#mails.has(mail)) this.#mails.set(mail, { lentUntil: Date.now() + ms });
    }
  }

  async delete(mails: readonly Mail[]): Promise<void> {
    for (const mail of mails) this.#mails.delete(mail);
  }
}

export const isTransient = (error: unknown): boolean =>
  error instanceof Error && 'code' in error && error.code === 'ECONNRESET';
