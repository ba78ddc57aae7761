// What a point's records and scrapes say of the server at each load. A baseline is only a summary, so it must hold this.

/** The time for one token, while about so many replies were streaming from the same URL. */
export interface StepTime {
  streams: number;
  /** The share of all gaps between frames that came at this load. */
  share: number;
  /** Without the gaps that were held up, as by another request's prefill. */
  ms: number;
  /** The same, while no request at all was waiting for its first token. Absent with too few such gaps. */
  calm_ms?: number;
}

/** Prompts of about one length that were sent while no other was waiting for its first token, and there was room. */
export interface LonePrompts {
  n: number;
  /** The medians of their uncached tokens and of their TTFT. */
  tokens: number;
  ttft_ms: number;
}

export interface Profile {
  /** From the lightest load up. Empty where no reply could be timed. */
  steps: StepTime[];
  /** The shortest, middle and longest third of them, or all in one if their lengths hardly differ. */
  lone_prompts: LonePrompts[];
  /** How many requests got their first token in the same step as a typical one did, with itself. */
  prefilled_together: number;
  /** The most replies that streamed at once, for more than a moment. */
  most_streaming: number;
  /** The time that requests spent in flight beyond that many, as a mean for each. Under a limit, it is the wait for a place. */
  beyond_most_ms: number;
  /** Of the time in which more than that were in flight, the share in which about that many were streaming. */
  streaming_at_most: number | null;
  /** The scrapes that found requests waiting, and those of them that also found about the most running. */
  scrapes?: { waiting: number; at_most_running: number; kv_usage_per_request: number | null };
  /** With an `slo`: how many requests failed, and how many broke each of its limits. */
  slo_misses?: { failed: number; ttft: number; tpot: number; e2e: number };
}
