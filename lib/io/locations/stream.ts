import { cannotWrite } from './file-error.js';
import type { Output, OutputStream } from './location.js';

/** Writes to a stream that somebody else owns. A write is done when the stream calls back. */
export class StreamOutput implements Output {
  readonly #stream: OutputStream;
  readonly #name: string;
  readonly #pending = new Set<(error: Error) => void>();
  #hasContent: boolean;
  #isListening = false;
  #failure: Error | undefined;

  constructor(stream: OutputStream, name: string, hasContent = false) {
    this.#stream = stream;
    this.#name = name;
    this.#hasContent = hasContent;
  }

  /** Call it on subscribing: a stream that fails to open does so before the first write. */
  listen(): void {
    if (this.#isListening) return;
    this.#isListening = true;
    this.#stream.on('error', this.#fail);
    this.#stream.on('close', this.#fail);
  }

  open(): Promise<boolean> {
    return Promise.resolve(this.#hasContent);
  }

  async write(bytes: Uint8Array): Promise<void> {
    this.listen();
    this.#hasContent = true;
    try {
      if (this.#failure) throw this.#failure;
      await new Promise<void>((resolve, reject) => {
        this.#pending.add(reject);
        this.#stream.write(bytes, (error) => {
          if (error) this.#fail(error);
          this.#pending.delete(reject);
          resolve();
        });
      });
    } catch (error) {
      throw cannotWrite(this.#name, error);
    }
  }

  close(): Promise<void> {
    // A failed write's error event comes later, and would end the process if nobody listened.
    if (!this.#failure && this.#pending.size === 0) {
      this.#isListening = false;
      this.#stream.off('error', this.#fail);
      this.#stream.off('close', this.#fail);
    }
    return Promise.resolve();
  }

  readonly #fail = (error?: unknown): void => {
    this.#failure ??= error instanceof Error ? error : new Error('the stream was closed');
    for (const reject of this.#pending) reject(this.#failure);
  };
}
