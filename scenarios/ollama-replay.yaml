# Sends recorded prompts at their recorded times to Ollama nodes, in turn. Each line of requests.jsonl
# carries its row's id, and the summary has figures for each node.
version: 1
description: Timed prompts replayed over Ollama nodes.
vars:
  nodes: ["http://127.0.0.1:11434"]
  model: llama3.2:1b
  trace: samples/ollama-replay.json # prompt, arrival_timestamp (s), token_size, and optionally request_id
  template: "Retell this in about {{token_size}} tokens: {{prompt}}"
  context: 4096 # Ollama cuts a longer prompt short, which the runner warns of
  speed: 1
  retries: 3
servers:
  ollama:
    protocol: ollama
    url: ${nodes}
    model: ${model}
    retries: { count: "${retries}" }
    body: { options: { num_ctx: "${context}" } }
workloads:
  replay: { file: "${trace}", template: "${template}" }
phases:
  - { run: replay, arrival: trace, speed: "${speed}" }
