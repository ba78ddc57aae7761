# Agents with a long first prompt, which pause for a tool before each later turn. The same conversations run three
# times: sending the whole history, and with SGLang keeping it in a session and in a streaming session.
version: 1
description: Agent loops on SGLang, under each way of keeping their history.
vars:
  url: http://127.0.0.1:30000
  history: full # swept below; --set with a list replaces the sweep
  agents: 16
  turns: 6
  input: 2048 # tokens in the first turn
  tool_result: 256 # new tokens in each later turn
  output: 128
  tool_time: { median: 800ms, p99: 4s }
  spread: 2s # over which the agents start
save: [reply_hash] # equal hashes in requests.jsonl mean that the modes gave the same answers
servers:
  main:
    protocol: sglang
    url: ${url}
    dp_routing: sticky # an agent stays on the rank that holds its history
    metrics: true # needs --enable-metrics
workloads:
  agent:
    send: ids # the server's count of every prompt is then checked
    history: ${history}
    turns: ${turns}
    input: ${input}
    followup: ${tool_result}
    think: ${tool_time}
    output: ${output}
    ignore_eos: true
    temperature: 0
phases:
  - run: agent
    sweep: { history: [full, session, streaming-session] } # the last needs --enable-streaming-session
    text: same
    sessions: ${agents}
    users: ${agents}
    spread: ${spread}
    max_errors: 0
    before: [{ flush: main }]
