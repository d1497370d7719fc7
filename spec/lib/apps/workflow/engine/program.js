// A service in a process of its own. It prints a line when it has reached the state that is asked for.
import { createWorkflowService } from 'rx-sluice/workflow';

const [database, state] = process.argv.slice(2);
let begin;
const begun = new Promise((resolve) => (begin = resolve));
const work = () => {
  begin();
  return new Promise(() => {});
};

const service = await createWorkflowService({
  database,
  actors: { work },
  graceMs: 0,
  onAlert() {},
});
const schedules = [{ cron: state === 'scheduled' ? '* * * * * *' : '0 0 1 1 *' }];
await service.register({ name: 'one', vertices: { work: { actor: 'work' } }, schedules });
if (state === 'closed') await service.start('one');
// A pending promise keeps no process alive, so only the service can.
await begun;
if (state === 'closed') await service.close();
console.log(state);
