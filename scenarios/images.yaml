# What images cost a vision model. Every image is different, so no cache hides the encoder's work.
version: 1
description: Chat with one, two and four generated images.
vars:
  url: http://127.0.0.1:8000
  model: "" # empty: the one that the server lists
  images: 1 # in each request; swept below
  width: 640
  height: 480
  input: 50 # tokens of text beside them
  output: 64
  requests: 100
  concurrency: 8
servers:
  main:
    protocol: openai-chat
    url: ${url}
    model: ${model}
    api_key: ${env.OPENAI_API_KEY:-}
workloads:
  describe:
    images: { count: "${images}", width: "${width}", height: "${height}" } # or { files: [a.jpg, b.png] }
    input: ${input}
    output: ${output}
    ignore_eos: true
phases:
  - run: describe
    sweep: { images: [1, 2, 4] }
    requests: ${requests}
    concurrency: ${concurrency}
