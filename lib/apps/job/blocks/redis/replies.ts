import { isUtf8 } from 'node:buffer';
import { narrow } from '../../../../config/expressions/python/numbers.js';
import { isRecord } from '../../../../config/records/values.js';
import { bytesText } from '../../../../io/values/bytes.js';

const anyOf = (...names: string[]): RegExp => new RegExp(`^(${names.join('|')})$`, 'i');

const READS = anyOf(
  'm?get|getrange|getbit|bitcount|strlen|exists|type|p?ttl|keys|echo|ping|time|pfcount',
  'h(m?get|getall|exists|keys|vals|len|strlen|randfield)|l(index|len|pos|range)',
  's(card|m?ismember|members|randmember|inter|union|diff)|x(len|(rev)?range)',
  'z(card|(lex)?count|m?score|(rev)?(rank|range(byscore|bylex)?))|geo(dist|hash|pos|search)',
  'json\\.m?get|\\w+_ro',
);
const YES_OR_NO = anyOf('hexists|sismember|setnx|msetnx|expire|expireat|persist|smove');
const FRACTION = anyOf('zscore|zincrby|incrbyfloat|hincrbyfloat|geodist');

/** Whether a command is known to change nothing, so that a preview may run it. */
export const onlyReads = (command: string): boolean => READS.test(command);

/** In a raw reply, text is bytes and an integer is its digits. */
function decoded(raw: unknown): unknown {
  if (Buffer.isBuffer(raw)) return isUtf8(raw) ? raw.toString() : raw;
  if (typeof raw === 'string') return narrow(BigInt(raw));
  if (Array.isArray(raw)) return raw.map(decoded);
  if (!isRecord(raw)) return raw;
  return Object.fromEntries(Object.entries(raw).map(([name, value]) => [name, decoded(value)]));
}

/** Gives a raw reply the type that it has in DataYoga, whose client converts some. */
export function shapeReply(command: string, raw: unknown): unknown {
  const reply = decoded(raw);
  if (YES_OR_NO.test(command)) return reply === 1;
  if (FRACTION.test(command) && typeof reply === 'string') {
    return Number(reply.replace('inf', 'Infinity'));
  }
  if (command.toLowerCase() !== 'hgetall' || !Array.isArray(reply)) return reply;
  const flat = reply as (string | Buffer)[];
  const keyOf = (name: string | Buffer) => (typeof name === 'string' ? name : bytesText(name));
  return Object.fromEntries(
    flat.flatMap((name, at) => (at % 2 ? [] : [[keyOf(name), flat[at + 1]]])),
  );
}
