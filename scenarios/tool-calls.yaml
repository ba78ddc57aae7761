# An agent loop over the chat API. The model's tool call is timed as output, and the next turn holds
# that call and a generated result for it.
version: 1
description: Conversations in which the model calls a tool on every turn.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  agents: 8 # at once
  sessions: 32
  turns: 4
  input: 400 # tokens in the task
  tool_result: { median: 300, p99: 2000 }
  tool_time: { min: 100ms, max: 600ms }
  output: 128
  tool_choice: required # auto lets the model answer in words; vLLM 0.10.2 cannot stream required
  tools:
    - type: function
      function:
        name: search_files
        description: Finds the files that mention a phrase.
        parameters: { type: object, properties: { phrase: { type: string } }, required: [phrase] }
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  agent:
    turns: ${turns}
    input: ${input}
    followup: ${tool_result}
    think: ${tool_time}
    output: ${output}
    body: { tools: "${tools}", tool_choice: "${tool_choice}" }
phases:
  - { run: agent, users: "${agents}", sessions: "${sessions}" }
