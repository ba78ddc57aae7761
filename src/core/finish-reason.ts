/** The model stopped by itself, at a stop string, at its limit, or to call a tool. */
const ORDINARY = new Set([
  'stop',
  'eos',
  'eos_token',
  'end_turn',
  'stop_sequence',
  'complete',
  'length',
  'max_tokens',
  'model_length',
  'tool_calls',
  'tool_use',
  'function_call',
]);

/** The server gave up on the reply, or withheld it. */
const FAILED =
  /abort|error|fail|cancel|time.?out|timed.?out|filter|safety|sensitive|recitation|prohibited|blocklist|guardrail|malformed|insufficient|overload|repetition/;

export function endingOf(finishReason: string): 'ordinary' | 'failed' | 'unknown' {
  const reason = finishReason.toLowerCase();
  if (ORDINARY.has(reason)) return 'ordinary';
  return FAILED.test(reason) ? 'failed' : 'unknown';
}
