# The trade between each user's speed and the server's total throughput: three shapes of request at six
# concurrencies. report.html draws one curve for each shape.
version: 1
description: Three request shapes against six concurrencies.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  shapes: [{ in: 256, out: 256 }, { in: 1024, out: 128 }, { in: 4096, out: 64 }] # tokens
  shape: { in: 256, out: 16 } # for the warm-up; the sweep then replaces it
  clients: [1, 4, 8, 16, 32, 64]
  requests_per_client: 4
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  fixed: { input: "${shape.in}", output: "${shape.out}", ignore_eos: true }
phases:
  - { warmup: fixed, requests: 4, concurrency: 4 }
  - run: fixed
    sweep: { shape: "${shapes}", concurrency: "${clients}" }
    requests: { per_user: "${requests_per_client}" }
