# How many users does one replica serve, how many replicas does the demand need, and what does that cost?
version: 1
description: Users for each replica, replicas for the demand, and their cost.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  slo: { ttft: 800ms, tpot: 50ms }
  within_slo: 95% # of requests
  demand: 3000 # users in a conversation at the busiest time, those who are reading or typing included
  per_hour: 2.50 # what one replica costs
  most_replicas: 150 # the run fails if more are needed
  users: { min: 8, max: 1024 } # where to look
  duration: 30s # that each probe measures for. It settles first, for as long as a conversation takes
  confirm: 10m # for longer probes near the answer
  turns: { min: 2, max: 6 }
  think: { min: 2s, max: 10s }
  input: { median: 200, p99: 2000 }
  followup: { min: 20, max: 100 }
  output: { min: 50, max: 250 }
slo: ${slo}
demand: { users: "${demand}" }
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
    cost: { per_hour: "${per_hour}" }
workloads:
  chat:
    { turns: "${turns}", think: "${think}", input: "${input}", followup: "${followup}", output: "${output}",
      ignore_eos: true }
  hello: { input: 64, output: 8 }
phases:
  - { warmup: hello, requests: 8, concurrency: 8 }
  - run: chat
    duration: ${duration}
    search:
      users: ${users}
      confirm: ${confirm}
      holds:
        - slo_rate >= ${within_slo}
assertions:
  - replicas <= ${most_replicas}
