import { listen, type Listener } from '../../../io/http/listen.js';
import { sendJson, sendRefusal } from '../../../io/http/reply.js';
import { router, type Route, type Routes } from '../../../io/http/routes.js';
import type { WorkflowHealth } from '../model/views.js';

type HealthOf = () => WorkflowHealth | Promise<WorkflowHealth>;

/** A probe bears no token, so it is told what is away, and not the error. */
export function probeRoutes(healthOf: HealthOf): Routes {
  const probe = (what: 'live' | 'ready'): Route => ({
    method: 'GET',
    isPublic: true,
    async answer(_, response) {
      const health = await healthOf();
      const { live, ready, outages } = health;
      const away = outages.map(({ of }) => of);
      sendJson(response, health[what] ? 200 : 503, { live, ready, away });
    },
  });
  return { '/healthz': probe('live'), '/readyz': probe('ready') };
}

/** A server with nothing else. It has no secret and changes nothing, so no host needs a token. */
export function serveProbes(
  owner: string,
  healthOf: HealthOf,
  address: { readonly port: number; readonly host?: string },
): Promise<Listener> {
  const find = router(probeRoutes(healthOf));
  return listen(owner, address, (request, response) => {
    const answer = async (): Promise<void> => {
      const { route, ...call } = find(request);
      await route.answer(request, response, { ...call, caller: 'anonymous', isReadOnly: true });
    };
    answer().catch((error: unknown) => {
      sendRefusal(response, error);
    });
  });
}
