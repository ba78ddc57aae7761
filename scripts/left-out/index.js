// What transformers.js imports from its inference runtime as it loads. A tokenizer makes no tensor unless asked to.
export class Tensor {}
