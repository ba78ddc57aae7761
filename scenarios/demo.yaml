# A tour that needs no server: chat at rising rates against the built-in simulator, until it can no longer keep up.
version: 1
description: Chat at rising rates against a small simulated engine.
vars:
  rates: [30, 45, 60, 80]
  duration: 4s
  settle: 500ms # not measured, while the load builds up
  input: { median: 300, p99: 1500 }
  output: { min: 30, max: 70 }
  slo: { ttft: 200ms, tpot: 20ms } # what a request must meet to count towards goodput
  tpot: 50ms
slo: ${slo}
servers:
  engine:
    protocol: openai-chat
    simulate: { max_batch: 32 } # for a real server, put `url: http://127.0.0.1:8000` here instead
    metrics: { interval: 250ms }
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - { warmup: chat, requests: 16, concurrency: 8 }
  - run: chat
    sweep: { rate: "${rates}" }
    duration: ${duration}
    settle: ${settle}
assertions:
  - error_rate <= 1%
  - tpot.p50 < ${tpot}
