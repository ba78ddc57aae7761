# Which slot count suits llama-server on this machine? The plan starts the server, once for each count, and stops it.
# Under --simulate nothing is launched, so the count makes no difference.
version: 1
description: llama-server's slots against the number of clients.
vars:
  gguf: model.gguf # give an absolute path: a relative one starts from this file's folder
  port: 8080
  context: 16384 # shared by the slots
  threads: -1 # -1 lets llama-server choose
  slots: 1 # swept below; --set with a list replaces the sweep
  clients: [1, 4, 8]
  requests_per_client: 8
  input: 256
  output: 64
servers:
  llama:
    protocol: openai-chat
    engine: llama.cpp
    url: http://127.0.0.1:${port}
    metrics: true
    launch:
      command:
        [llama-server, --model, "${gguf}", --parallel, "${slots}", --ctx-size, "${context}", --threads, "${threads}",
         --host, 127.0.0.1, --port, "${port}", --metrics, --offline]
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - run: chat
    sweep: { slots: [1, 4, 8], concurrency: "${clients}" }
    requests: { per_user: "${requests_per_client}" }
    before: [{ warmup: chat, requests: 1 }] # a server that has just started is slow at first
