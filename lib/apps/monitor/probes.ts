import { sendJson } from '../../io/http/reply.js';
import type { Route, Routes } from '../../io/http/routes.js';
import type { Board } from './model/board.js';
import type { Probe } from './model/extension.js';
import { hasEnded } from './model/frame.js';

function probeOf({ entries, extension }: Board): Probe {
  const runs = entries
    .filter(({ isRestarted }) => !isRestarted)
    .map(({ handle }) => ({ ...handle.stats(), ...handle.health() }));
  const live = runs.every((run) => run.live);
  const going = runs.filter((run) => !hasEnded(run));
  const hasWork = going.length > 0 || extension !== undefined;
  return { live, ready: live && hasWork && going.every((run) => run.ready) };
}

/** They need no token, so they tell nothing but yes or no. `own` speaks for runs that have no handle. */
export function probeRoutes(board: Board, own?: () => Probe): Routes {
  const route = (which: keyof Probe): Route => ({
    method: 'GET',
    isPublic: true,
    async answer(_, response) {
      const probes = [await board.extension?.probe(), probeOf(board), own?.()];
      const isSo = probes.every((probe) => probe?.[which] ?? true);
      sendJson(response, isSo ? 200 : 503, { [which]: isSo });
    },
  });
  return { '/healthz': route('live'), '/readyz': route('ready') };
}
