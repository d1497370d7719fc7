import type { FileLocation, FileOutput } from './location.js';

/** What a sink needs of a Node stream, such as `process.stdout` or an HTTP response. */
export interface OutputStream {
  write(chunk: Uint8Array, callback: (error?: Error | null) => void): unknown;
  on(event: 'error' | 'close', listener: (error?: Error) => void): unknown;
  off(event: 'error' | 'close', listener: (error?: Error) => void): unknown;
}

/** A stream of `node:zlib`, which keeps what it is given until it has enough to compress. */
interface Compressor extends OutputStream {
  flush(callback: (error?: Error | null) => void): void;
}

// The `flush` that middleware gives a response takes no callback.
const isCompressor = (stream: OutputStream): stream is Compressor =>
  'flush' in stream && 'bytesWritten' in stream && 'reset' in stream;

/** A writable stream that somebody else owns. A write is done when the stream calls back. */
export class StreamLocation implements FileLocation {
  readonly #stream: OutputStream;
  readonly #pending = new Set<(error: Error) => void>();
  #isListening = false;
  #failure: Error | undefined;

  constructor(
    stream: OutputStream,
    readonly name: string,
  ) {
    this.#stream = stream;
  }

  open(): FileOutput {
    return {
      write: (bytes) => this.#until((done) => this.#stream.write(bytes, done)),
      close: () => undefined,
    };
  }

  /** For a compressor: makes it pass on all that it has been given. */
  get flush(): (() => Promise<void>) | undefined {
    const stream = this.#stream;
    return isCompressor(stream) ? () => this.#until(stream.flush.bind(stream)) : undefined;
  }

  /** Call it on subscribing: a stream that fails to open does so before the first write. */
  listen(): void {
    if (this.#isListening) return;
    this.#isListening = true;
    this.#stream.on('error', this.#fail);
    this.#stream.on('close', this.#fail);
  }

  stopListening(): void {
    // A failed write's error event comes later, and would end the process if nobody listened.
    if (this.#failure || this.#pending.size > 0) return;
    this.#isListening = false;
    this.#stream.off('error', this.#fail);
    this.#stream.off('close', this.#fail);
  }

  #until(begin: (done: (error?: Error | null) => void) => unknown): Promise<void> {
    this.listen();
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#pending.add(reject);
      begin((error) => {
        if (error) this.#fail(error);
        this.#pending.delete(reject);
        resolve();
      });
    });
  }

  readonly #fail = (error?: unknown): void => {
    this.#failure ??= error instanceof Error ? error : new Error('the stream was closed');
    for (const reject of this.#pending) reject(this.#failure);
  };
}
