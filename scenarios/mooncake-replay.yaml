# Replays a trace in Mooncake's format. Rows with equal leading block ids get equal leading tokens, so the
# measured cache hit rate can be read beside the best that the trace allows.
version: 1
description: A Mooncake trace, with its shared prefixes.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  trace: samples/mooncake.jsonl # invented; put a real trace here
  speed: 1 # 2 replays it in half the time
  send: ids # or text
  max_input: 128000 # longer rows are skipped and counted
servers:
  main:
    protocol: openai-completions
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  replay: { file: "${trace}", format: mooncake, send: "${send}", max_input: "${max_input}", too_long: skip }
phases:
  - { run: replay, arrival: trace, speed: "${speed}" }
