# Which flags serve this traffic best? The plan starts vLLM with each set in turn, and says so when it cannot tell them
# apart. A set that is clearly behind gets no more trials. Under --simulate nothing is launched, so the result is a tie.
version: 1
description: vLLM's flags, ranked by goodput.
vars:
  model: /models/my-model # a folder, or an id that is already in Hugging Face's cache
  serve: [vllm, serve, "${model}"]
  port: 8000
  flags: null # swept below: a list is spliced into the command, and null leaves the defaults
  candidates:
    - null
    - [--max-num-seqs, 32]
    - [--max-num-batched-tokens, 8192]
    - [--no-enable-prefix-caching]
  metric: goodput
  trials: { min: 3, max: 12 }
  slo: { ttft: 1s, tpot: 50ms }
  clients: 64
  duration: 60s
  settle: 15s
  input: { median: 500, p99: 3000 }
  output: { min: 100, max: 200 }
slo: ${slo}
servers:
  vllm:
    protocol: openai-chat
    url: http://127.0.0.1:${port}
    launch:
      command: ["${serve}", "${flags}", --host, 127.0.0.1, --port, "${port}"]
      env: { HF_HUB_OFFLINE: 1, VLLM_NO_USAGE_STATS: 1 }
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - run: chat
    concurrency: ${clients}
    duration: ${duration}
    spread: ${settle}
    settle: ${settle}
    sweep: { flags: "${candidates}" }
    repeat: ${trials} # the sets take turns, so the server is started again for nearly every trial
    best: ${metric}
    before: [{ warmup: chat, requests: 8, concurrency: 8 }] # a server that has just started is slow at first
