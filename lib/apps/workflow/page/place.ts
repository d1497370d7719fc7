/** All that decides what is shown. It is the URL's fragment, so links and the back button work. */
export interface Place {
  readonly view?: string;
  readonly workflow?: string;
  readonly instance?: string;
  readonly vertex?: string;
  readonly status?: string;
  readonly job?: string;
  /** The page of instances or jobs. */
  readonly after?: string;
  /** The page of the audit trail. */
  readonly before?: string;
  /** `all` adds the entries of jobs to the audit trail. */
  readonly entries?: string;
}

export const here = (): Place =>
  Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));

export function hrefOf(place: Place): string {
  const entries = (Object.entries(place) as [string, string][]).filter(([, value]) => value);
  return `#${new URLSearchParams(entries).toString()}`;
}

export function goTo(place: Place): void {
  location.hash = hrefOf(place);
}
