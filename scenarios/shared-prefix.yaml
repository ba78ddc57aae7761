# What a cached prefix is worth: TTFT for prompts that share nothing, then for prompts of the same length
# whose long prefix the server already holds.
version: 1
description: Time to first token on SGLang, with and without a cached prefix.
vars:
  url: http://127.0.0.1:30000
  backends: [] # behind a router, the engines' own URLs: they are the ones to flush
  prefix: 24576 # shared tokens
  input: 1024 # tokens after them
  requests: 20
  concurrency: 1
servers:
  main: { protocol: sglang, url: "${url}", backends: "${backends}" }
x-prefill: &prefill { send: ids, input: "${input}", output: 1, ignore_eos: true, temperature: 0 }
workloads:
  # With so many groups, two requests hardly ever draw the same prefix. The measured hit rate confirms it.
  cold: { <<: *prefill, prefix: { tokens: "${prefix}", groups: 100000 } }
  cached: { <<: *prefill, prefix: "${prefix}" }
phases:
  - { warmup: cached, requests: 2 }
  - run: cold
    requests: ${requests}
    concurrency: ${concurrency}
    before: [{ flush: main }]
  - run: cached
    requests: ${requests}
    concurrency: ${concurrency}
    before: [{ flush: main }, { prime: cached }]
    assertions:
      - cache_hit_rate > 0%
