import { OptionError } from '../../base/errors.js';
import { demandType, jsonOf, readBody, textOf } from '../../io/http/read-body.js';
import { Refusal, sendJson } from '../../io/http/reply.js';
import type { Route, Routes } from '../../io/http/routes.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import type { Tuning } from '../../kernel/meters/stats.js';
import type { Events } from './events.js';
import type { Board } from './model/board.js';
import { isWatchOnly } from './model/extension.js';
import { hasEnded } from './model/frame.js';

const BODY_LIMITS = { maxBytes: 16_384 };

/** As it was sent. The run's handle checks `stage` and `settings`. */
interface Command {
  readonly run?: number;
  readonly stage: string;
  readonly settings: Tuning;
}

/** The requests that change a run. */
export function controlRoutes(board: Board, events: Events): Routes {
  const control = (act: (handle: RunHandle, command: Command) => void): Route => ({
    method: 'POST',
    async answer(request, response) {
      demandType(request, 'application/json');
      const command = (jsonOf(textOf(await readBody(request, BODY_LIMITS), request)) ??
        {}) as Command;
      const { handle } = board.entries.find(({ id }) => id === command.run) ?? {};
      if (!handle) throw new Refusal(404, 'There is no such run. Give its id as "run".');
      if (isWatchOnly(handle)) {
        throw new Refusal(403, 'A service needs this run for itself, so it can only be watched.');
      }
      if (hasEnded(handle.stats())) throw new Refusal(409, 'The run has ended.');
      try {
        act(handle, command);
      } catch (error) {
        throw error instanceof OptionError ? new Refusal(400, error.message) : error;
      }
      sendJson(response, 200, { state: handle.stats().state });
    },
  });

  return {
    '/tune': control((handle, { stage, settings }) => {
      handle.tune(stage, settings);
      events.rest();
    }),
    '/pause': control((handle) => {
      handle.pause();
      events.refresh();
    }),
    '/resume': control((handle) => {
      handle.resume();
      events.refresh();
    }),
    '/drain': control((handle) => {
      // It returns the run's `done`, whose failure is for the run's owner to handle.
      void handle.drain();
      events.refresh();
    }),
  };
}
