// Lists wait for the database, so the service is asked apart whether it can reach its servers.
import { useLayoutEffect, useState } from 'preact/hooks';
import { every } from '../../../base/clock.js';
import { dayAndTime } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { WorkflowOutage } from '../model/views.js';

const EVERY_MS = 1000;

const EFFECTS = {
  database: 'What is shown may be stale, and no job can start or end until it is back.',
  broker: 'Workers get no order to start or stop a job until it is back, and their jobs run on.',
};

export const wordsFor = ({ of, since, message }: WorkflowOutage): string =>
  `The ${of} has been away since ${dayAndTime(since)}. ${EFFECTS[of]} (${message})`;

/** Asks one time after another while there is an `api`, and not from a hidden tab. */
export function useOutages(api: WorkflowApi | undefined): readonly WorkflowOutage[] {
  const [outages, setOutages] = useState<readonly WorkflowOutage[]>([]);
  useLayoutEffect(() => {
    if (!api) return;
    let isAsking = false;
    const ask = async (): Promise<void> => {
      if (isAsking || document.hidden) return;
      isAsking = true;
      // The page already says when the server itself is gone.
      const found = (await api.health().catch(() => undefined))?.outages;
      isAsking = false;
      if (found) setOutages((known) => (known.length + found.length > 0 ? found : known));
    };
    void ask();
    const timer = every(EVERY_MS, () => void ask());
    return () => {
      timer.unsubscribe();
    };
  }, [api]);
  return api ? outages : [];
}
