# Replays a trace in the format of Azure's LLM inference dataset: its arrival times and lengths, with generated text.
version: 1
description: An Azure trace, judged by goodput.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  tokenizer: "" # a folder or a Hugging Face id makes the lengths exact
  trace: samples/azure.csv # invented; put a real trace here
  rows: { from: 0 } # { from: 0, count: 1000 } takes a part
  speed: 1 # 2 replays it in half the time
  max_input: 16000 # longer rows are skipped and counted
  slo: { ttft: 1s, tpot: 50ms }
tokenizer: ${tokenizer}
slo: ${slo}
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  replay: { file: "${trace}", format: azure, rows: "${rows}", max_input: "${max_input}", too_long: skip }
phases:
  - { run: replay, arrival: trace, speed: "${speed}" }
assertions:
  - slo_rate >= 95%
