# Conversations that grow by a turn at a time, at several request rates. Every rate starts from an empty cache,
# so the figures by turn show what the cache saves as the history gets longer.
version: 1
description: Multi-turn conversations on SGLang, swept over request rates.
vars:
  url: http://127.0.0.1:30000
  tokenizer: "" # a folder or a Hugging Face id makes the lengths exact
  rates: [8, 16, 32] # turns per second
  sessions: 128
  concurrency: 64
  turns: 4
  input: 512 # new tokens in each turn
  output: 64
tokenizer: ${tokenizer}
servers:
  main: { protocol: sglang, url: "${url}" }
workloads:
  conversation:
    turns: ${turns}
    input: ${input}
    output: ${output}
    ignore_eos: true
    temperature: 0
phases:
  - run: conversation
    sweep: { rate: "${rates}" }
    pace: turns # an arrival sends the next turn of any conversation that has had its answer
    sessions: ${sessions}
    concurrency: ${concurrency}
    before: [{ flush: main }]
