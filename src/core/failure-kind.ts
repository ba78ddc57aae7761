/** A word with a digit in it: a count, a time, a port or an id. */
const VARYING = /[\w.-]*\d[\w.-]*/g;

/** Such as "HTTP 503", or nothing where a message begins otherwise. */
export const httpStatusOf = (message: string): string => /^HTTP \d{3}/.exec(message)?.[0] ?? '';

/** Failures are of one kind if they have the same status and HTTP status, and their messages differ only in numbers and ids. */
export function kindOfFailure(status: string, message: string): string {
  const httpStatus = httpStatusOf(message);
  return `${status} ${httpStatus}${message.slice(httpStatus.length).replace(VARYING, '#')}`;
}

/** The words in which two messages of one kind may differ. */
export function varyingWords(message: string): string[] {
  return message.match(VARYING) ?? [];
}
