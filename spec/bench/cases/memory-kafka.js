import { readKafka } from 'rx-sluice/kafka';
import { peakAfter } from '../endless.js';
import { newConsumer, serveOrders, TOPIC } from '../kafka.js';

const LARGE = Number(process.env.MESSAGES ?? 5_000_000);

export const prepare = () => serveOrders(LARGE);

const decode = ({ value }) => JSON.parse(value);
const peakFor = (count) => (input) =>
  peakAfter(count, readKafka(newConsumer(input), { topic: TOPIC, decode }));

export const title = 'Peak memory of readKafka and a sink';
export const unit = 'MB';
export const rounds = 3;

const [small, large] = [LARGE / 10, LARGE].map((count) => count.toLocaleString('en'));

export const contenders = { [small]: peakFor(LARGE / 10), [large]: peakFor(LARGE) };

export const ratios = [{ of: large, to: small, atMost: 1.2 }];
