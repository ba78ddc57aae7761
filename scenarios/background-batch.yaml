# How much chat a server can take while a batch job keeps it busy. The batch's requests are recorded
# but never counted, so goodput and latency are the chat's alone.
version: 1
description: Chat at several rates, beside a batch job.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  rates: [5, 10, 20, 40]
  duration: 20s
  settle: 5s # not measured: the batch's first prompts all arrive at once
  slo: { ttft: 500ms, tpot: 40ms }
  input: { median: 300, p99: 2000 }
  output: { min: 50, max: 150 }
  batch_concurrency: 32
  batch_input: { min: 1000, max: 4000 }
  batch_output: { min: 200, max: 600 }
slo: ${slo}
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
  batch: { input: "${batch_input}", output: "${batch_output}", ignore_eos: true }
phases:
  - run: chat
    sweep: { rate: "${rates}" }
    duration: ${duration}
    settle: ${settle}
    background: [{ run: batch, concurrency: "${batch_concurrency}" }]
