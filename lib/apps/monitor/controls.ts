import { OptionError } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import { demandType, jsonOf, readBody, textOf } from '../../io/http/read-body.js';
import { Refusal, sendJson } from '../../io/http/reply.js';
import type { Route, Routes } from '../../io/http/routes.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import type { Tuning } from '../../kernel/meters/stats.js';
import type { Events } from './events.js';
import { isJob, type Board } from './model/board.js';
import { isWatchOnly } from './model/extension.js';
import { hasEnded } from './model/frame.js';
import { stageWith } from './model/job-steps.js';

const BODY_LIMITS = { maxBytes: 16_384 };

/** As it was sent. The run's handle checks `stage` and `settings`. */
interface Command {
  readonly run?: number;
  /** After a restart, the id that a page has may be another run's. */
  readonly name?: string;
  readonly stage: string;
  readonly settings: Tuning;
}

function tune(handle: RunHandle, stage: string, settings: Tuning): void {
  const entries = isObject(settings) ? Object.entries(settings) : [];
  const targetOf = (setting: string): string =>
    isJob(handle) ? stageWith(setting, stage, handle) : stage;
  const slotsAt = targetOf('concurrency');
  const keepsOrder = handle.stats().stages.some((one) => one.name === slotsAt && one.keepsOrder);
  if (keepsOrder && entries.some(([name, value]) => name === 'concurrency' && value !== 1)) {
    const key = isJob(handle) ? 'shard_by' : 'a key';
    throw new Refusal(
      409,
      `More slots would break the order of the records in ${stage}. Restart it with ${key}, and with that concurrency.`,
    );
  }
  const targets = new Set(entries.map(([name]) => targetOf(name)));
  // The handle says what is wrong with these.
  if (targets.size === 0) handle.tune(stage, settings);
  for (const target of targets) {
    handle.tune(target, Object.fromEntries(entries.filter(([name]) => targetOf(name) === target)));
  }
}

/** The requests that change a run. */
export function controlRoutes(board: Board, events: Events): Routes {
  const control = (act: (handle: RunHandle, command: Command) => void): Route => ({
    method: 'POST',
    async answer(request, response) {
      demandType(request, 'application/json');
      const command = (jsonOf(textOf(await readBody(request, BODY_LIMITS), request)) ??
        {}) as Command;
      const { handle, name } = board.entries.find(({ id }) => id === command.run) ?? {};
      if (!handle) throw new Refusal(404, 'There is no such run. Give its id as "run".');
      if ((command.name ?? name) !== name) throw new Refusal(409, 'That run is gone.');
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
      tune(handle, stage, settings);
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
