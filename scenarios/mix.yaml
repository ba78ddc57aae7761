# Three kinds of traffic at once, each with its own limits and its own figures: chat whose users sometimes
# hang up, a LoRA adapter behind a shared system prompt, and long documents for a second model.
version: 1
description: A mix of models, a LoRA adapter and cancelled requests.
vars:
  url: http://127.0.0.1:8000 # a gateway that serves both models
  small_model: small
  large_model: large
  adapter: support
  weights: { chat: 6, support: 3, documents: 1 }
  cancel: { share: 10%, after: { min: 100ms, max: 500ms } }
  rate: 10
  requests: 300
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${small_model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  chat:
    input: { median: 200, p99: 1500 }
    output: { min: 100, max: 200 }
    cancel: ${cancel}
    slo: { ttft: 300ms, tpot: 40ms }
  support:
    lora: ${adapter}
    prefix: 1024
    input: 100
    output: 80
    slo: { ttft: 500ms, tpot: 50ms }
  documents:
    model: ${large_model}
    input: { min: 4000, max: 8000 }
    output: 150
    slo: { e2e: 20s }
  traffic: { mix: "${weights}" }
phases:
  - { run: traffic, rate: "${rate}", requests: "${requests}" }
