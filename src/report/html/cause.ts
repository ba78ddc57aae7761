import type { Cause } from '../../core/cause';
import { causeEvidence, causeNotes, causeTitle, timeTable } from '../cause';
import { clip, type Fragment, html, textTable } from './markup';

/** `sides` name the two columns of times, where they are not an old and a new run. */
export function causeBlock(cause: Cause | undefined, sides?: readonly [string, string]): Fragment {
  return (
    cause &&
    html`<div class="cause"><p><b>${causeTitle(cause)}</b> ${clip(causeEvidence(cause), 1500)}</p>
      ${textTable(timeTable(cause, sides))}${causeNotes(cause).map((text) => html`<p>${clip(text, 800)}</p>`)}</div>`
  );
}
