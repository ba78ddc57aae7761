import { referenceOf, trialCode } from '../core/reference';
import { pointLabel } from '../report/labels';
import { InputError } from '../util/errors';
import type { Placed, StoredRun } from './stored-run';

/** A reference, and after `@` which of the requests that share it. */
const REFERENCE = /^([a-z\d]{5})-(b?)(\d+)(?:\.(\d+))?(?:@([1-9]\d*))?$/;
const LISTED = 10;

function describe({ record }: Placed): string {
  const { workload, status, sent_at, measured } = record;
  const when = sent_at ? `sent at ${sent_at}` : 'never sent';
  return `${workload} in ${pointLabel(record)}, ${measured ? '' : 'not measured, '}${status}, ${when}`;
}

/**
 * The request that a reference names. Several can share one: a warm-up may run many times under one name, and each of a
 * phase's background loads numbers its sessions from 0. Reports name measured requests, so such a one comes first.
 */
export function findRequest(run: StoredRun, written: string): Placed {
  const refuse = (message: string): never => {
    throw new InputError({ file: run.directory, message });
  };
  const [, code, background, session, turn = 0, choice] =
    REFERENCE.exec(written.trim().toLowerCase()) ??
    refuse(
      `${JSON.stringify(written)} is not a request's reference. Reports print them, such as k3f9x-12, or k3f9x-12.3 for a later turn`,
    );
  const trials = run.trials.filter(({ start }) => trialCode(start) === code);
  const [trial] = trials;
  if (!trial) return refuse(`no trial of this run has the code "${code}". The reference may be from another run`);

  const found: Placed[] = [];
  for (const placed of run.requests(trials)) {
    const { record } = placed;
    if (record.session === Number(session) && record.turn === Number(turn) && !record.background === !background)
      found.push(placed);
  }
  const [first] = found;
  if (!first) {
    const missing = `${pointLabel(trial.start)} has no ${background && 'background '}request with session ${session} and turn ${turn}`;
    return refuse([missing, ...(trial.end ? [] : run.caveats)].join('. '));
  }
  const reference = referenceOf(first.record);
  if (choice) return found[Number(choice) - 1] ?? refuse(`${reference} goes only up to @${found.length}`);
  const measured = found.filter(({ record }) => record.measured);
  const [only, other] = measured.length > 0 ? measured : found;
  if (only && !other) return only;
  const choices = found.slice(0, LISTED).map((placed, index) => `  ${reference}@${index + 1}  ${describe(placed)}`);
  if (found.length > LISTED) choices.push(`  and so on, up to @${found.length}`);
  return refuse([`${found.length} requests have the reference ${reference}. Choose one:`, ...choices].join('\n'));
}
