import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { startProxy } from './proxy.js';
import { HOST } from './server.js';

async function echoBehindProxy() {
  const server = createServer((socket) => socket.on('error', () => {}).pipe(socket));
  await once(server.listen(0, HOST), 'listening');
  const proxy = await startProxy(server.address() as AddressInfo);
  onTestFinished(() => proxy.stop().then(() => void server.close()));
  async function open() {
    const socket = connect(proxy).on('error', () => {});
    socket.write('?');
    await once(socket, 'data');
    return socket.pause();
  }
  return { proxy, open };
}

it('passes every byte of a slow link in order, and no faster than its rate', async () => {
  const { proxy, open } = await echoBehindProxy();
  const socket = await open();
  const sent = Buffer.from(Array.from({ length: 10_000 }, (_, n) => n % 251));
  proxy.slow({ down: 100_000 });
  const began = performance.now();
  socket.write(sent);
  const parts: Buffer[] = [];
  for await (const part of socket) {
    if (parts.push(part) && Buffer.concat(parts).length === sent.length) break;
  }
  expect(Buffer.concat(parts).equals(sent)).toBe(true);
  expect(performance.now() - began).toBeGreaterThan(80);
});

it('passes nothing on a frozen connection, which stays open while a new one works', async () => {
  const { proxy, open } = await echoBehindProxy();
  const frozen = await open();
  proxy.freeze();
  frozen.write('lost');
  await open();
  expect(proxy.bytes()).toEqual({ up: 2, down: 2 });
  expect(frozen.readyState).toBe('open');
});

it('tells the bytes that a client has read from those that still lie on their way', async () => {
  const { proxy, open } = await echoBehindProxy();
  const socket = await open();
  const sent = 300_000;
  socket.write(Buffer.alloc(sent));
  await expect.poll(() => proxy.unread() + socket.bytesRead).toBe(sent + 1);
  expect(proxy.unread()).toBeGreaterThan(0);
  socket.resume();
  await expect.poll(() => socket.bytesRead).toBe(sent + 1);
  expect(proxy.unread()).toBe(0);
});
