import type { Order } from '../model/messages.js';
import type { Alert } from '../model/views.js';
import type { WorkerRow } from '../store/tables.js';
import type { UnitOfWork } from './unit-of-work.js';

// The addresses of the outbox. A worker inside a service has its id as its address.
export const BROKER = '/broker';
export const ALERTS = '/alerts';

export function sendOrder(unit: UnitOfWork, { id, home }: WorkerRow, order: Order): void {
  unit.letters.push({ address: home === null ? BROKER : id, body: { worker: id, order } });
}

export function sendAlert(unit: UnitOfWork, alert: Alert): void {
  unit.letters.push({ address: ALERTS, body: alert });
}
