# The two calls of a retrieval pipeline at several batch sizes: embedding passages, and reranking them for a query.
# Input tokens per second shows where a larger batch stops paying.
version: 1
description: Embeddings and reranking, swept over batch sizes.
vars:
  embeddings_url: http://127.0.0.1:8000
  rerank_url: http://127.0.0.1:8001
  embeddings_model: "" # empty: the one that the server lists
  rerank_model: ""
  batch: 1 # swept below; --set with a list replaces the sweep
  passage: 200 # tokens
  requests: 100
  concurrency: 4
x-key: &key { api_key: "${env.OPENAI_API_KEY:-}" }
servers:
  embedder: { <<: *key, protocol: openai-embeddings, url: "${embeddings_url}", model: "${embeddings_model}" }
  reranker: { <<: *key, protocol: rerank, url: "${rerank_url}", model: "${rerank_model}" }
workloads:
  passages: { input: "${passage}", batch: "${batch}" }
x-load: &load
  run: passages
  sweep: { batch: [1, 8, 32] }
  requests: ${requests}
  concurrency: ${concurrency}
phases:
  - { <<: *load, name: embed, server: embedder }
  - { <<: *load, name: rerank, server: reranker }
