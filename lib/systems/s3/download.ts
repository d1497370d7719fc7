import type { Readable } from 'node:stream';
import { SluiceError } from '../../base/errors.js';
import { MOST_BYTES } from '../../base/size.js';
import type { SeekableFile } from '../../io/locations/location.js';
import type { Address } from './address.js';
import type { Calls } from './calls.js';
import { CHANGED, CutShort } from './errors.js';
import type { Line } from './line.js';

/** One content of an object. */
export interface Version {
  readonly etag: string;
  readonly size: number;
}

/** A Parquet file's footer usually lies within so many of its last bytes. */
const TAIL_BYTES = 64 * 1024;

/** An object's bytes, or a range of them. If the connection breaks, it goes on from there in the same version. */
export class Download {
  /** Known once the first bytes have come. */
  contentType: string | undefined;
  #etag: string | undefined;
  #at: number;
  #end: number | undefined;
  #open: { line: Line; body: Readable; chunks: AsyncIterator<Uint8Array> } | undefined;

  constructor(
    private readonly calls: Calls,
    private readonly address: Address,
    { etag, start = 0, end }: { etag?: string; start?: number; end?: number } = {},
  ) {
    [this.#etag, this.#at, this.#end] = [etag, start, end];
  }

  async *chunks(): AsyncGenerator<Uint8Array> {
    try {
      // Each chunk has attempts of its own, so a long read outlasts any number of breaks.
      for (let chunk; (chunk = await this.calls.retrying(this.#next));) yield chunk;
    } finally {
      this.#hangUp();
    }
  }

  /** Gives the start of `room`, which by default nothing else shares. */
  async whole(length: number, room: ArrayBufferLike = new ArrayBuffer(length)): Promise<Buffer> {
    const bytes = Buffer.from(room, 0, length);
    let filled = 0;
    for await (const chunk of this.chunks()) {
      if (filled + chunk.length > length) throw new SluiceError(CHANGED);
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    if (filled < length) throw new SluiceError(CHANGED);
    return bytes;
  }

  readonly #next = async (): Promise<Uint8Array | undefined> => {
    if (!this.#open && this.#at === this.#end) return undefined;
    try {
      const { line, chunks } = (this.#open ??= await this.#request());
      const read = await line.wait(() => chunks.next());
      if (!read.done) {
        this.#at += read.value.length;
        return read.value;
      }
      if (this.#at < (this.#end ?? 0)) throw new CutShort('the response ended too soon');
      return undefined;
    } catch (error) {
      this.#hangUp();
      throw error;
    }
  };

  async #request() {
    const [at, end] = [this.#at, this.#end];
    // An empty object has no range at all.
    const isWhole = at === 0 && end === undefined;
    const Range = isWhole ? undefined : `bytes=${at}-${end === undefined ? '' : end - 1}`;
    const line = this.calls.line();
    let body: Readable | undefined;
    try {
      const input = { ...this.address, Range, IfMatch: this.#etag };
      const reply = await this.calls.sendOn(line, 'GetObject', input);
      body = reply.Body as Readable;
      // It may break while the reader is busy elsewhere. The next read then tells.
      body.on('error', () => undefined);
      // Not every store heeds what it is asked.
      if (reply.ETag !== (this.#etag ??= reply.ETag)) throw new SluiceError(CHANGED);
      if (at > 0 && !reply.ContentRange?.startsWith(`bytes ${at}-`))
        throw new SluiceError('its store does not serve ranges');
      if (reply.ContentLength !== undefined) this.#end ??= at + reply.ContentLength;
      this.contentType = reply.ContentType;
      return { line, body, chunks: body[Symbol.asyncIterator]() as AsyncIterator<Uint8Array> };
    } catch (error) {
      body?.destroy();
      line.close();
      throw error;
    }
  }

  #hangUp(): void {
    const { line, body } = this.#open ?? {};
    this.#open = undefined;
    // The client may have put a stream of its own before the response, which that would outlive.
    if (body?.readableEnded === false) line?.cut();
    line?.close();
    body?.destroy();
  }
}

/** Reads by ranges. Reads that follow on each other fetch ever further ahead, which saves requests. */
export function seekable(calls: Calls, address: Address, { etag, size }: Version): SeekableFile {
  const nothing: { start: number; bytes: Uint8Array } = { start: 0, bytes: new Uint8Array() };
  let held = nothing;
  let [runStart, runEnd] = [0, 0];
  return {
    size,
    async read(start, length) {
      const end = Math.min(size, start + length);
      if (start >= end) return new Uint8Array();
      if (start !== runEnd) runStart = start;
      runEnd = end;
      if (start < held.start || end > held.start + held.bytes.length) {
        const from = end === size ? Math.min(start, Math.max(0, size - TAIL_BYTES)) : start;
        const to = Math.min(size, end + Math.min(start - runStart, MOST_BYTES));
        const download = new Download(calls, address, { etag, start: from, end: to });
        if (from === start && to === end) return download.whole(to - from);
        // The memory is used again, since V8 frees what has lived this long only now and then.
        const { buffer } = held.bytes;
        held = nothing;
        const room = buffer.byteLength >= to - from ? buffer : new ArrayBuffer(2 * (to - from));
        held = { start: from, bytes: await download.whole(to - from, room) };
      }
      // A copy, since the reader may change it.
      return new Uint8Array(held.bytes.subarray(start - held.start, end - held.start));
    },
    close: () => undefined,
  };
}
