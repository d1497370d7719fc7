import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openBroker } from '../../../../lib/apps/cli/workflow/connections.js';

it('--broker gives up on a silent NATS server after 10 s', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const place = `127.0.0.1:${server.address().port}`;
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const failed = vi.fn();
  openBroker(`nats://${place}`, {}).catch(failed);
  const [socket] = await once(server, 'connection');
  onTestFinished(() => {
    socket.destroy();
    server.close();
  });

  await vi.advanceTimersByTimeAsync(9999);
  expect(failed).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  await vi.waitFor(() => expect(failed).toHaveBeenCalled(), 50_000);
  expect(failed.mock.calls[0][0].message).toContain(`Cannot connect to NATS at ${place}`);
});
