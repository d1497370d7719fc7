// The quick files take turns in one process, so each file's timers end with it, as they would with
// its process. One that went on could set a fake timer in a later file, whose tests count them.
import { setTimeout as wait } from 'node:timers/promises';
import { afterAll } from 'vitest';

const { setTimeout, setInterval, clearTimeout } = globalThis;
const timers = new Set<NodeJS.Timeout>();

const noting = (setTimer) =>
  new Proxy(setTimer, {
    apply(target, self, args) {
      const timer = Reflect.apply(target, self, args);
      timers.add(timer);
      return timer;
    },
  });

Object.assign(globalThis, { setTimeout: noting(setTimeout), setInterval: noting(setInterval) });

afterAll(async () => {
  await wait(10); // Sockets that are closing may set timers yet.
  Object.assign(globalThis, { setTimeout, setInterval });
  for (const timer of timers) clearTimeout(timer);
  timers.clear();
});
