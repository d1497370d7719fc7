// npm run foot-traffic                              counts the phones in each area and week
// npm run foot-traffic -- --normalise --origins     as a share of the panel, and where they are from
// npm run foot-traffic -- --monitor                 shows the workflow in a web page
import { once } from 'node:events';
import { serveMonitor } from 'rx-sluice/monitor';
import { createWorkflowService, type WorkflowService } from 'rx-sluice/workflow';
import * as actors from './actors.js';
import { parseCommand, USAGE } from './command.js';
import { footTraffic } from './definition.js';
import { printJobs, printOrigins, printSeries } from './print.js';
import type { Request } from './request.js';

async function answer(service: WorkflowService, request: Request, page?: string): Promise<void> {
  const { id } = await service.start('foot-traffic', request);
  if (page) console.log(`Open ${page}#instance=${id} to see its jobs. Ctrl+C ends it.\n`);
  const instance = await service.wait(id);
  if (instance.status !== 'succeeded') throw new Error(instance.error ?? 'It was cancelled.');
  const [report] = (await service.results(id, 'report')) as [actors.Report];
  printSeries(report, request);
  printOrigins(report);
  printJobs(instance);
}

async function answerOnPage(service: WorkflowService, request: Request): Promise<void> {
  const monitor = await serveMonitor(service.runs, { workflows: service });
  // The page stays up if the instance is cancelled there.
  await answer(service, request, monitor.url).catch(complain);
  await once(process, 'SIGINT');
  await monitor.close();
}

function complain(error: unknown): void {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}

async function main(): Promise<void> {
  const { request, monitor, help } = parseCommand();
  if (help) return console.log(USAGE);
  // With a file's path here, a run would outlive its process.
  const service = await createWorkflowService({ actors, database: ':memory:' });
  try {
    await service.register(footTraffic);
    await (monitor ? answerOnPage : answer)(service, request);
  } finally {
    await service.close();
  }
}

await main().catch(complain);
