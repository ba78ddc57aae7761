# Finds the highest request rate at which nearly every request meets its latency limits.
version: 1
description: The highest rate that holds the SLO.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  slo: { ttft: 500ms, tpot: 40ms }
  within_slo: 99% # of requests
  rates: { min: 4, max: 256 } # where to look
  precision: 10%
  duration: 15s # that each probe measures for; several times the longest request, so that a queue has time to show
  needed: 4 # the run fails under this rate
  input: { median: 500, p99: 3000 }
  output: { min: 100, max: 200 }
slo: ${slo}
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - { warmup: chat, requests: 8, concurrency: 8 }
  - run: chat
    duration: ${duration}
    search:
      rate: ${rates}
      precision: ${precision}
      holds:
        - slo_rate >= ${within_slo}
assertions:
  - capacity >= ${needed}
