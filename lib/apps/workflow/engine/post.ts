import type { Order } from '../model/messages.js';
import type { Alert } from '../model/views.js';
import type { WorkerRow } from '../store/tables.js';
import type { Round } from './round.js';

// The addresses of the outbox. A worker inside a service has its id as its address.
export const BROKER = '/broker';
export const ALERTS = '/alerts';

export function sendOrder(round: Round, { id, home }: WorkerRow, order: Order): void {
  round.letters.push({ address: home === null ? BROKER : id, body: { worker: id, order } });
}

export function sendAlert(round: Round, alert: Alert): void {
  round.letters.push({ address: ALERTS, body: alert });
}
