import type { MonoTypeOperatorFunction } from 'rxjs';
import { callable, checkArgument, checkOptions } from '../lib/base/options.js';
import { connectorSink, sinkRules, type SinkOptions } from '../lib/io/connector/sink.js';
import type { HandlerContext } from '../lib/kernel/lanes/handler.js';
import type { SinkHooks } from '../lib/kernel/lanes/sink-stage.js';
import { handlerRule } from '../lib/strategies/handlers/options.js';

export interface CustomSinkOptions<Batch>
  extends SinkOptions<Batch>, Pick<SinkHooks, 'isOutage' | 'whenDurable' | 'close'> {}

const rules = { ...sinkRules, isOutage: callable, whenDurable: callable, close: callable };

/**
 * The batch has been passed on by the time that `whenDurable` rejects, so only a failure of the
 * whole run can tell of its loss. A sink that is cut short may give up its writes.
 */
function failingUnlessDurable(
  { whenDurable, close }: SinkHooks,
  fail: (error: unknown) => void,
): SinkHooks {
  if (!whenDurable) return { close };
  let isCutShort = false;
  return {
    async whenDurable() {
      try {
        await whenDurable();
      } catch (error) {
        if (!isCutShort) fail(error);
        throw error;
      }
    },
    close(isComplete) {
      isCutShort = !isComplete;
      return close?.(isComplete);
    },
  };
}

/**
 * Makes a sink: it gives each batch to `write`, and passes the batch on once it is written.
 *
 * With `onError`, a batch that fails is halved and written again until each bad record stands
 * alone. So `write` should store all of a batch or none, be safe to repeat, or name the records
 * that it left out in a `PartialWriteError`.
 *
 * It holds `concurrency` batches in its slots, and `prefetch` waiting: as many, and at least 2.
 */
export function sink<Batch>(
  write: (batch: Batch, context: HandlerContext) => unknown,
  options: CustomSinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkArgument('sink', 'write', write, handlerRule);
  checkOptions('sink', options, rules);
  return connectorSink('sink', options, ({ fail }) => ({
    write,
    isOutage: options.isOutage,
    ...failingUnlessDurable(options, fail),
  }));
}
