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
  const { isOutage, whenDurable, close } = options;
  return connectorSink('sink', options, () => ({ write, isOutage, whenDurable, close }));
}
