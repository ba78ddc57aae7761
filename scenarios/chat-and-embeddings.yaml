# A fixed number of clients, each sending its next request when the last one ends: first chat, then embeddings.
# Reports success rate, throughput, token totals, latency, TTFT and tokens per second per request. Add --json for a script.
version: 1
description: Closed-loop chat and embeddings on an OpenAI-compatible server.
vars:
  url: http://127.0.0.1:8000
  embeddings_url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  embeddings_model: ""
  prompts: samples/prompts.txt # one on each line
  multiply: 1 # repeats each prompt, to make it longer
  output: 256 # the most tokens in a reply
  stream: true # false gives no TTFT
  requests: 200
  concurrency: 8
servers:
  chat:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
    stream: ${stream}
  embeddings:
    protocol: openai-embeddings
    url: ${embeddings_url}
    model: ${embeddings_model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  # `unique` tags each prompt, so that the cache cannot serve one that comes round again.
  chat: { file: "${prompts}", reuse: true, unique: true, multiply: "${multiply}", output: "${output}" }
  embeddings: { file: "${prompts}", reuse: true, unique: true, multiply: "${multiply}" }
phases: # --only chat, or --only embeddings, runs one of them
  - { run: chat, server: chat, requests: "${requests}", concurrency: "${concurrency}" }
  - { run: embeddings, server: embeddings, requests: "${requests}", concurrency: "${concurrency}" }
assertions:
  - success_rate >= 99%
