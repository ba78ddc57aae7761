# GPU use, memory and energy for each output token as the load grows, read from NVIDIA's DCGM exporter.
version: 1
description: GPU figures beside throughput.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  # The exporter refreshes every 30 s unless started with --collect-interval 1000. All of its GPUs are counted.
  exporter: http://127.0.0.1:9400/metrics
  interval: 1s
  clients: [1, 8, 32, 64]
  duration: 30s
  input: 512
  output: 128
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
    metrics: { urls: ["${exporter}"], interval: "${interval}" }
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - run: chat
    sweep: { concurrency: "${clients}" }
    duration: ${duration}
