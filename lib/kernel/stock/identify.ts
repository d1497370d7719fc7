// Tells stock operators apart by the places in RxJS that are on the stack as they subscribe.
// The places are learnt by trying each operator once, so no name or path is ever compared.
import { filter, identity, map, noop, Observable, Subscription } from 'rxjs';
import {
  joiningOperators,
  stockOperators,
  transparentOperators,
  UnseenInner,
  type Rule,
  type Sample,
} from './operators.js';
import { refusing } from './passing.js';
import { NO_STACKS, SECOND_COPY, UNKNOWN_OPERATOR } from './refusals.js';
import { isSubscriber, plainSubscriber } from './rxjs-internals.js';
import { callers } from './stack.js';
import { Unknown } from './unknown.js';

export interface Kind {
  readonly name: string;
  readonly rule: Rule;
}

export const UNKNOWN: Kind = { name: UNKNOWN_OPERATOR, rule: Unknown };
export const FOREIGN: Kind = { name: 'an operator', rule: refusing(SECOND_COPY) };
export const HIDDEN: Kind = { name: 'an operator', rule: refusing(NO_STACKS) };

/** Enough to reach `switchScan` from the subscriber that `switchMap` makes for it. */
export const NEAR = 16;
/** Enough for a chain of some thirty operators. */
export const FAR = 200;
/** Enough for the deepest sample. */
const SAMPLE = 25;
const COMMONEST = 3;

/** Where an operator makes a subscriber, or subscribes with it. */
const sites = new Map<string, Kind>();
/** Where an operator calls the code that it shares with another, and so corrects its site. */
const refinements = new Map<string, Kind>();
/** Every other place that a subscription passes inside RxJS. */
const plumbing = new Set<string>();

/** The operators whose calls these are, nearest first, as far as the calls stay inside RxJS. */
export function operatorsAt(places: readonly string[]): Kind[] {
  if (places.length > 0) learnUpTo(Infinity);
  return knownAt(places);
}

/** The operator that is making a subscriber. To learn them all takes 10 ms, so few are tried first. */
export function operatorAt(places: readonly string[]): Kind | undefined {
  if (places.length > 0) learnUpTo(COMMONEST);
  const [kind] = knownAt(places);
  return kind ?? operatorsAt(places)[0];
}

function knownAt(places: readonly string[]): Kind[] {
  const kinds: Kind[] = [];
  let hasLeft = false;
  for (const place of places) {
    const [site, refinement] = [sites.get(place), refinements.get(place)];
    if (site && hasLeft) break;
    if (site) kinds.push(site);
    else if (refinement && kinds.length > 0) kinds[kinds.length - 1] = refinement;
    else hasLeft ||= !plumbing.has(place);
  }
  // An inner subscription has its own operator's call above it, which made another subscriber.
  return kinds.filter((_, at) => kinds[at - 1]?.rule !== UnseenInner);
}

/** The stacks as `sample` makes the subscriber for its source, and as it subscribes with that. */
function stacksOf(sample: Sample): string[][] {
  const made = new Map<unknown, string[]>();
  const stacks: string[][] = [[], []];
  const output = plainSubscriber<unknown>({ next: noop, error: noop, complete: noop });
  output.add = (teardown): void => {
    if (isSubscriber(teardown) && !made.has(teardown)) made.set(teardown, callers(SAMPLE));
  };
  const source = new Observable<never>();
  source.subscribe = (subscriber?: unknown): Subscription => {
    stacks.splice(0, 2, made.get(subscriber) ?? [], callers(SAMPLE));
    return new Subscription();
  };
  sample(source).subscribe(output);
  return stacks;
}

const lessons = /* @__PURE__ */ learn();
let learnt = 0;

function learnUpTo(count: number): void {
  while (learnt < count && !lessons.next().done) learnt++;
}

/** Yields after each operator. */
function* learn(): Generator<void> {
  const [here] = stacksOf(identity)[1] ?? [];
  const within = (sample: Sample): string[][] =>
    stacksOf(sample).map((places) => {
      const end = places.indexOf(here ?? '');
      // Where stacks are cut short, a Flow's own two calls will cut a real one shorter still.
      return places.slice(0, end < 0 ? -2 : end);
    });
  const pass = (sample: Sample): void => {
    for (const place of within(sample).flat()) plumbing.add(place);
  };
  const ofMap = within(map(noop)).flat();
  for (const place of within(filter(Boolean)).flat())
    if (ofMap.includes(place)) plumbing.add(place);
  transparentOperators().forEach(pass);
  for (const [name, rule, sample] of stockOperators()) {
    const kind = { name, rule };
    for (const places of within(sample)) note(kind, places);
    yield;
  }
  joiningOperators().forEach(pass);
}

/** An operator's own place is the first that no operator before it has passed. */
function note(kind: Kind, places: readonly string[]): void {
  const at = places.findIndex((place) => !plumbing.has(place) || refinements.get(place) === kind);
  const own = places[at];
  const shared = places.slice(0, at < 0 ? undefined : at).find((place) => sites.has(place));
  for (const place of places) plumbing.add(place);
  if (own !== undefined) (shared === undefined ? sites : refinements).set(own, kind);
  // Short stacks, or an engine that drops tail calls, make two operators look alike. Then neither is known.
  else if (shared !== undefined) sites.set(shared, HIDDEN);
}
