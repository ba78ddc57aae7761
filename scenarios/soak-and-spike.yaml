# Steady load, a burst, then steady load again, with no pause between them. A server that is still working
# off the burst's queue fails the check on the last stage. The windows show drift over a long run.
version: 1
description: A soak with a spike, and a check that the server recovers.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  rate: 10
  spike_rate: 50
  soak: 1m # make it hours to look for leaks
  spike: 10s
  recovery: 1m
  window: 10s
  slo: { ttft: 1s, tpot: 50ms }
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
  - run: chat
    window: ${window}
    stages:
      - { name: soak, rate: "${rate}", duration: "${soak}" }
      - { name: spike, rate: "${spike_rate}", duration: "${spike}" }
      - { name: recovery, rate: "${rate}", duration: "${recovery}" }
assertions:
  - error_rate <= 1%
  - { check: slo_rate >= 99%, where: { stage: soak } }
  - { check: slo_rate >= 90%, where: { stage: recovery } }
