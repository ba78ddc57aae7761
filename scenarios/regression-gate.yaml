# Is the candidate slower than the build in production? The two take turns under the same traffic, and trials go on
# until the answer is clear. Exit 0: no worse than allowed. 1: worse. 4: too noisy to tell.
version: 1
description: A candidate build against the current one, in paired trials.
vars:
  current: http://127.0.0.1:8000
  candidate: http://127.0.0.1:8001
  model: "" # empty: the one that each server lists
  allowed: 5%
  trials: { min: 5, max: 15 } # for each server
  requests: 100 # in each trial
  concurrency: 16
  input: { median: 500, p99: 3000 }
  output: { min: 32, max: 128 }
baseline: { server: current }
x-server: &server { protocol: openai-chat, model: "${model}", api_key: "${env.OPENAI_API_KEY:-}" }
servers:
  current: { <<: *server, url: "${current}" }
  candidate: { <<: *server, url: "${candidate}" }
workloads:
  chat: { input: "${input}", output: "${output}", ignore_eos: true }
phases:
  - warmup: chat
    sweep: { server: [current, candidate] }
    concurrency: ${concurrency}
    requests: { per_user: 1 }
  - run: chat
    sweep: { server: [current, candidate] }
    concurrency: ${concurrency}
    requests: ${requests}
    repeat: ${trials}
assertions:
  - ttft.p50 <= baseline + ${allowed}
  - tpot.p50 <= baseline + ${allowed}
  - e2e.mean <= baseline + ${allowed}
