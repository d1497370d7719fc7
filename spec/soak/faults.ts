import { TABLES, withDatabase } from './database.js';
import { chance } from './records.js';

const BLOCKED = `select from pg_stat_activity
  where application_name = $1 and wait_event_type = 'Lock'`;
const SLOW_BYTES_PER_SECOND = 400_000;

/** Locks the tables of results, and strikes once the victim waits within a commit. */
function inACommit({ servers, victim, send, until }, strike) {
  return withDatabase(servers.sink, async (locker) => {
    await locker.query(`begin; lock table ${TABLES} in share mode`);
    await send();
    await withDatabase(servers.sink, (client) =>
      until(async () => (await client.query(BLOCKED, [victim.name])).rowCount > 0),
    );
    await strike();
  });
}

/** Sends the round's records, and resolves at their first answer. */
async function atWork({ send, untilAnswered }) {
  await send();
  await untilAnswered();
}

const restart = (role: string) => async (rig) => {
  await atWork(rig);
  await rig.servers[role].restart();
};

const onAllLinks = ({ workers }, act) => workers.forEach(({ proxy }) => act(proxy));

/** The others take over the victim's partitions, so it wakes with work that is no longer its own. */
async function thawWhenReplaced({ victim, untilDone }) {
  await untilDone(['totals', 'tasks']);
  victim.thaw();
}

/** Each sends a round of records, and strikes while the workers are at them. */
const QUICK_FAULTS = {
  async 'kill a worker'(rig) {
    await atWork(rig);
    await rig.victim.kill();
    await rig.victim.start();
  },
  async 'kill a worker in a commit'(rig) {
    await inACommit(rig, rig.victim.kill);
    await rig.victim.start();
  },
  async 'drain a worker'(rig) {
    await atWork(rig);
    await rig.victim.drain();
    await rig.victim.start();
  },
  async 'freeze a worker'(rig) {
    await atWork(rig);
    rig.victim.freeze();
    await thawWhenReplaced(rig);
  },
  async 'cut the links'(rig) {
    await inACommit(rig, () => onAllLinks(rig, (proxy) => proxy.cut()));
    await rig.untilAnswered();
    onAllLinks(rig, (proxy) => proxy.cut());
  },
  async 'slow the links'(rig) {
    rig.victim.proxy.slow(SLOW_BYTES_PER_SECOND);
    await rig.send();
    await rig.untilDone(['clicks']);
    rig.victim.proxy.slow(Infinity);
  },
  'kill Kafka': restart('kafka'),
  'kill Redis': restart('redis'),
  'kill the source database': restart('source'),
  'kill the sink database': (rig) => inACommit(rig, rig.servers.sink.restart),
};

/** These last until timeouts of 20 s or more have passed. */
const LONG_FAULTS = {
  async 'freeze a worker in a commit'(rig) {
    await inACommit(rig, rig.victim.freeze);
    await thawWhenReplaced(rig);
  },
  async 'silence the links'(rig) {
    await atWork(rig);
    rig.victim.proxy.freeze();
    await rig.untilDone(['totals', 'clicks', 'tasks', 'history']);
    rig.victim.proxy.cut();
  },
};

export const faultsOf = ({ quick }) =>
  Object.entries({ ...QUICK_FAULTS, ...(!quick && LONG_FAULTS) });

/** Faults are dealt from shuffled decks, so even the shortest soak meets every kind. */
export function faultOf(settings, turn: number) {
  const faults = faultsOf(settings);
  const deck = Math.floor(turn / faults.length);
  const shuffled = faults
    .map(([name, strike], at) => ({ name, strike, place: chance(settings.seed, deck, at, 3) }))
    .sort((one, other) => one.place - other.place);
  return shuffled[turn % faults.length];
}
