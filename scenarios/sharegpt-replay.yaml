# Plays recorded conversations turn by turn. The users' words come from the file, the history holds the
# server's own answers, and the recorded answers set the output lengths.
version: 1
description: Recorded conversations in ShareGPT's format.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  conversations: samples/sharegpt.json # invented; put a real file here
  rate: 2 # new conversations per second
  sessions: 10 # how many to play
  think: { min: 500ms, max: 2s } # before each later turn
  max_input: 8000 # a conversation that grows past this ends there
  max_output: 1024
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  conversations:
    file: ${conversations}
    format: sharegpt
    shuffle: true
    think: ${think}
    max_input: ${max_input}
    too_long: cut
    max_output: ${max_output}
phases:
  - { run: conversations, rate: "${rate}", pace: sessions, sessions: "${sessions}" }
