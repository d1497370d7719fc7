import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOST } from './server.js';

/** A slow link passes its bytes in slices of this length, so that it is never silent for long. */
const SLICE_MS = 10;

/** One direction of the link. All connections share its rate. */
class Lane {
  bytesPerSecond = Infinity;
  bytes = 0;
  #freeAt = 0;

  /** Takes the next chunk only when the last has passed, so the sender feels the rate. */
  async *pace(chunks: AsyncIterable<Buffer>) {
    for await (let rest of chunks) {
      while (rest.length > 0) {
        const slice = rest.subarray(0, Math.ceil((this.bytesPerSecond * SLICE_MS) / 1000));
        rest = rest.subarray(slice.length);
        if (this.bytesPerSecond < Infinity) await this.#takeTurn(slice.length);
        this.bytes += slice.length;
        yield slice;
      }
    }
  }

  async #takeTurn(bytes: number) {
    const now = performance.now();
    // A late timer may make up for one slice, or the link would be slower than it was set.
    this.#freeAt = Math.max(this.#freeAt, now - SLICE_MS) + (bytes * 1000) / this.bytesPerSecond;
    if (this.#freeAt > now) await sleep(this.#freeAt - now);
  }
}

/** Stands between a client and a test's server, to `cut()`, `freeze()` or `slow()` their link. */
export async function startProxy({ port }: { port: number }) {
  const sockets = new Set<Socket>();
  const frozen = new WeakSet<Socket>();
  const [up, down] = [new Lane(), new Lane()];

  function carry(from: Socket, to: Socket, lane: Lane) {
    const pacer = Duplex.from((chunks: AsyncIterable<Buffer>) => lane.pace(chunks));
    const hangUp = () => frozen.has(from) || to.destroy();
    sockets.add(from);
    from.on('error', hangUp).on('close', () => sockets.delete(from));
    from.pipe(pacer).on('error', hangUp).pipe(to);
    // The pipes of a frozen connection are taken apart, so that not even its end gets through.
    from.once('freeze', () => (from.unpipe().pause(), pacer.unpipe()));
  }

  const proxy = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: HOST, port, noDelay: true });
    carry(client, upstream, up);
    carry(upstream, client, down);
  });
  await once(proxy.listen(0, HOST), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    host: HOST,
    port: (proxy.address() as AddressInfo).port,
    /** Closes the open connections. New ones work. */
    cut,
    /** The open connections go silent without closing. New ones work. */
    freeze: () => sockets.forEach((socket) => (frozen.add(socket), socket.emit('freeze'))),
    /** Limits the link, `up` to the server and `down` from it. `Infinity` lifts the limit. */
    slow(bytesPerSecond: number | { up?: number; down?: number }) {
      const isBoth = typeof bytesPerSecond === 'number';
      up.bytesPerSecond = isBoth ? bytesPerSecond : (bytesPerSecond.up ?? Infinity);
      down.bytesPerSecond = isBoth ? bytesPerSecond : (bytesPerSecond.down ?? Infinity);
    },
    /** How many bytes have passed so far, each way. */
    bytes: () => ({ up: up.bytes, down: down.bytes }),
    async stop() {
      cut();
      await once(proxy.close(), 'close');
    },
  };
}
