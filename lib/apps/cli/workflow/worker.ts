import { onDemand, type WorkerOptions } from '../../workflow/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Logger } from '../terminal/logger.js';
import { openBroker } from './connections.js';

export interface WorkerFlags {
  readonly actors?: string;
  readonly jobsDir?: string;
  readonly concurrency?: number;
  readonly cpu?: string;
  readonly memory?: string;
  readonly gpu?: number;
  readonly broker?: string;
  readonly brokerName?: string;
  readonly beatMs?: number;
}

export function workerOptionsOf(flags: WorkerFlags): WorkerOptions {
  const { actors, jobsDir, concurrency, cpu, memory, gpu, beatMs } = flags;
  return { actors, jobsDir, concurrency, resources: { cpu, memory, gpu }, beatMs };
}

export async function work(
  _: unknown,
  flags: WorkerFlags & { readonly drainTimeoutMs?: number },
  log: Logger,
): Promise<ExitCode> {
  if (!flags.broker) throw new UsageError('A worker needs --broker.');
  if ((flags.actors ?? flags.jobsDir) === undefined) {
    throw new UsageError('A worker needs --actors or --jobs-dir.');
  }
  const { createWorkflowWorker } = await onDemand.worker();
  const broker = await openBroker(flags.broker, { name: flags.brokerName, log });
  try {
    const worker = await createWorkflowWorker({
      ...workerOptionsOf(flags),
      broker: broker.value,
      log,
    });
    onStopSignals(
      log,
      () => void worker.close({ timeoutMs: flags.drainTimeoutMs }),
      () => void worker.close(),
      'closing, and giving back the jobs that do not finish',
    );
    log.info(`Worker ${worker.id} is ready.`);
    await worker.done;
    return ExitCode.done;
  } finally {
    await broker.close();
  }
}
