/** A word with a digit in it: a count, a time, a port or an id. */
const VARYING = /[\w.-]*\d[\w.-]*/g;
const HTTP_STATUS = /^HTTP \d{3}/;

/** Failures are of one kind if they have the same status and HTTP status, and their messages differ only in numbers and ids. */
export function kindOfFailure(status: string, message: string): string {
  const [httpStatus = ''] = HTTP_STATUS.exec(message) ?? [];
  return `${status} ${httpStatus}${message.slice(httpStatus.length).replace(VARYING, '#')}`;
}

/** The words in which two messages of one kind may differ. */
export function varyingWords(message: string): string[] {
  return message.match(VARYING) ?? [];
}
