// Dies with the limit's only permit in its hands.
import Redis from 'ioredis';
import { pull, run, sequential } from 'rx-sluice';

const [host, port] = process.argv.slice(2);
const rateLimit = { limit: 1, perMs: 500, id: 'dying', redis: new Redis(Number(port), host) };
await run(pull([1]).pipe(sequential(() => process.kill(process.pid, 'SIGKILL'), { rateLimit })));
