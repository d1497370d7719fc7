import { messageOf, SluiceError } from '../../base/errors.js';
import { checkArgument } from '../../base/options.js';
import { CheckRun, type Timing } from './check-run.js';
import { demandNoLeaks } from './leaks.js';
import { refusing, type AnySubject } from './subject.js';

const RULES = [
  'bounded',
  'exact concurrency',
  'no silent drop',
  'order',
  'at least once',
  'drain',
  'abort',
  'fair',
  'cold',
] as const;

type RuleName = (typeof RULES)[number];

/** One test of one rule. */
export interface ContractCheck {
  /** Such as `rule 4 (order): keeps the order that it promises`. */
  readonly name: string;
  /** The rule's number in the contract, from 1 to 9. */
  readonly rule: number;
  /** Rejects with a `ContractError` if the subject breaks the rule. */
  readonly run: () => Promise<void>;
}

/** A check that failed, and the rule of the contract that it stands for. */
export interface Violation {
  readonly rule: number;
  /** The name of the check that failed. */
  readonly name: string;
  /** What went wrong. */
  readonly cause: unknown;
}

/** An operator, source or sink breaks the contract. */
export class ContractError extends SluiceError {
  override name = 'ContractError';

  constructor(readonly violations: readonly Violation[]) {
    const lines = violations.map(({ name, cause }) => `${name}\n  ${messageOf(cause)}`);
    super(lines.join('\n'), { cause: violations[0]?.cause });
  }
}

/** A check, before it has a subject. Each gets a fresh rig. */
export interface CheckCase<Tested, Rig> {
  readonly rule: RuleName;
  readonly claim: string;
  readonly appliesTo?: (subject: Tested) => boolean;
  /** How many records a source's rig is opened with, if not plenty. */
  readonly records?: (subject: Tested) => number;
  /** The length of their `text`, if they have one. */
  readonly recordBytes?: number;
  /** After the test and the rig's `close`, nothing that either started may keep the process alive. */
  readonly leavesNothing?: boolean;
  /** In place of the subject's own. */
  readonly timing?: Timing;
  readonly test: (rig: Rig, check: CheckRun, subject: Tested) => Promise<void>;
}

export function checksOf<Tested extends AnySubject, Rig extends { close: () => Promise<unknown> }>(
  subject: Tested,
  open: (check: CheckRun, subject: Tested, records?: number, bytes?: number) => Promise<Rig>,
  cases: readonly CheckCase<Tested, Rig>[],
): ContractCheck[] {
  function checkOf(
    ruleName: RuleName,
    claim: string,
    test: (check: CheckRun) => unknown,
    timing: Timing = subject,
  ) {
    const rule = RULES.indexOf(ruleName) + 1;
    const name = `rule ${rule} (${ruleName}): ${claim}`;
    const run = (): Promise<void> =>
      CheckRun.conduct(test, timing).catch((cause: unknown) => {
        throw new ContractError([{ rule, name, cause }]);
      });
    return { name, rule, run };
  }

  const checks = cases
    .filter(({ appliesTo }) => appliesTo?.(subject) ?? true)
    .map(({ rule, claim, records, recordBytes, leavesNothing, timing, test }) => {
      async function play(check: CheckRun): Promise<void> {
        const rig = await open(check, subject, records?.(subject), recordBytes);
        await test(rig, check, subject);
        if (leavesNothing) await check.wait('close()', rig.close());
      }
      return checkOf(
        rule,
        claim,
        leavesNothing ? (check) => demandNoLeaks(check, play) : play,
        timing,
      );
    });
  if (subject.badOptions) {
    checks.push(
      checkOf('cold', 'refuses bad options when it is made', refusing(subject.badOptions)),
    );
  }
  return checks.sort((a, b) => a.rule - b.rule);
}

/** Runs the checks one after another, and rejects with a `ContractError` that lists all that fail. */
export async function verifyContract(checks: readonly ContractCheck[]): Promise<void> {
  checkArgument('verifyContract', 'checks', checks, {
    takes: 'a non-empty array of checks',
    accepts: (value) => Array.isArray(value) && value.length > 0,
  });
  const violations: Violation[] = [];
  for (const { name, rule, run } of checks) {
    try {
      await run();
    } catch (cause) {
      if (cause instanceof ContractError) violations.push(...cause.violations);
      else violations.push({ rule, name, cause });
    }
  }
  if (violations.length > 0) throw new ContractError(violations);
}
