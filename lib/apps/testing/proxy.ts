import { once } from 'node:events';
import { connect, createServer, Socket, type AddressInfo, type Server } from 'node:net';
import { Duplex } from 'node:stream';
import { sleep, steadyTime } from '../../base/clock.js';

const LOOPBACK = '127.0.0.1';
/** A slow link passes its bytes in slices of this length, so that it is never silent for long. */
const SLICE_MS = 10;

/** Where a server listens for TCP connections. */
export interface ServerAddress {
  readonly host: string;
  readonly port: number;
}

/** Gives an address on loopback that leads to `server`, over a link that the check controls. */
export type Via = (server: ServerAddress) => Promise<ServerAddress>;

/** One direction of the link. All connections share its rate. */
class Direction {
  bytesPerSecond = Infinity;
  bytes = 0;
  #freeAt = 0;

  /** Takes the next chunk only when the last has passed, so the sender feels the rate. */
  async *pace(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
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

  async #takeTurn(bytes: number): Promise<void> {
    const now = steadyTime();
    // A late timer may make up for one slice, or the link would be slower than it was set.
    this.#freeAt = Math.max(this.#freeAt, now - SLICE_MS) + (bytes * 1000) / this.bytesPerSecond;
    if (this.#freeAt > now) await sleep(this.#freeAt - now);
  }
}

/** Stands between one process and its servers, to slow their link, freeze it or cut it. */
export class TcpProxy {
  readonly #listeners: Server[] = [];
  /** Each open socket, and how to stop what comes from it. */
  readonly #sockets = new Map<Socket, () => void>();
  readonly #up = new Direction();
  readonly #down = new Direction();
  #isSevered = false;

  readonly via: Via = async ({ host, port }) => {
    const listener = createServer({ noDelay: true }, (client) => {
      if (this.#isSevered) {
        client.destroy();
        return;
      }
      const server = connect({ host, port, noDelay: true });
      this.#carry(client, server, this.#up);
      this.#carry(server, client, this.#down);
    });
    this.#listeners.push(listener);
    await once(listener.listen(0, LOOPBACK), 'listening');
    return { host: LOOPBACK, port: (listener.address() as AddressInfo).port };
  };

  /** Closes the open connections. New ones work. */
  readonly cut = (): void => {
    for (const socket of this.#sockets.keys()) socket.destroy();
  };

  /** Closes the open connections, and every new one. */
  readonly sever = (): void => {
    this.#isSevered = true;
    this.cut();
  };

  /** The open connections go silent without closing. New ones work. */
  readonly freeze = (): void => {
    for (const freeze of this.#sockets.values()) freeze();
  };

  /** Limits the link, `up` to the servers and `down` from them. `Infinity` lifts the limit. */
  readonly slow = (bytesPerSecond: number | { up?: number; down?: number }): void => {
    const isBoth = typeof bytesPerSecond === 'number';
    this.#up.bytesPerSecond = isBoth ? bytesPerSecond : (bytesPerSecond.up ?? Infinity);
    this.#down.bytesPerSecond = isBoth ? bytesPerSecond : (bytesPerSecond.down ?? Infinity);
  };

  /** How many bytes have passed so far, each way. */
  readonly bytes = (): { up: number; down: number } => ({
    up: this.#up.bytes,
    down: this.#down.bytes,
  });

  /**
   * How many of the bytes `down` a client in this process has yet to read. They lie in the operating
   * system's buffers, which Linux grows to as much as 36 MB for one connection.
   */
  readonly unread = (): number => {
    let bytes = 0;
    for (const client of openSockets()) {
      for (const end of this.#sockets.keys()) {
        const isPeer = end.remotePort === client.localPort && end.localPort === client.remotePort;
        if (isPeer && this.#listensOn(end.localPort)) bytes += end.bytesWritten - client.bytesRead;
      }
    }
    return bytes;
  };

  readonly stop = async (): Promise<void> => {
    this.sever();
    await Promise.all(this.#listeners.splice(0).map((one) => once(one.close(), 'close')));
  };

  #listensOn(port: number | undefined): boolean {
    return this.#listeners.some((one) => (one.address() as AddressInfo).port === port);
  }

  #carry(from: Socket, to: Socket, direction: Direction): void {
    const pacer = Duplex.from((chunks: AsyncIterable<Buffer>) => direction.pace(chunks));
    let isFrozen = false;
    const hangUp = (): void => {
      if (!isFrozen) to.destroy();
    };
    // The pipes are taken apart, so that not even the connection's end gets through.
    this.#sockets.set(from, () => {
      isFrozen = true;
      from.unpipe().pause();
      pacer.unpipe();
    });
    from.on('error', hangUp).on('close', () => this.#sockets.delete(from));
    from.pipe(pacer).on('error', hangUp).pipe(to);
  }
}

/** Node has no documented way to reach the sockets that a client library has made. */
function openSockets(): Socket[] {
  const handles = (process as { _getActiveHandles?: () => unknown[] })._getActiveHandles?.() ?? [];
  return handles.filter((handle): handle is Socket => handle instanceof Socket);
}
