/** A run of pages in the tree, and a link in the ring that orders runs by their last use. */
class PageRun {
  readonly children = new Map<number, PageRun>();
  older: PageRun = this;
  newer: PageRun = this;

  constructor(
    public pages: number[],
    public parent?: PageRun,
  ) {
    parent?.children.set(pages[0] as number, this);
  }

  unlink(): void {
    this.older.newer = this.newer;
    this.newer.older = this.older;
  }

  linkBefore(next: PageRun): void {
    this.unlink();
    this.older = next.older;
    this.newer = next;
    next.older.newer = this;
    next.older = this;
  }
}

/** A radix tree of page hashes. When full, it drops pages from the end of the least recently used sequence. */
export class PrefixCache {
  /** Also the ring's anchor: `newer` is the oldest run. */
  private root = new PageRun([]);
  private size = 0;

  constructor(private readonly capacity: number) {}

  /** How many leading pages are held. */
  match(pages: readonly number[]): number {
    return this.descend(pages).matched;
  }

  store(pages: readonly number[]): void {
    let { run, within, matched } = this.descend(pages);
    if (within < run.pages.length) run = this.split(run, within);
    if (matched < pages.length) run = new PageRun(pages.slice(matched), run);
    this.size += pages.length - matched;
    // Parents are used after their children, so the oldest run is always a leaf.
    for (; run.parent; run = run.parent) run.linkBefore(this.root);
    this.evict();
  }

  clear(): void {
    this.root = new PageRun([]);
    this.size = 0;
  }

  private descend(pages: readonly number[]): { run: PageRun; within: number; matched: number } {
    let run = this.root;
    let within = 0;
    let matched = 0;
    while (within === run.pages.length && matched < pages.length) {
      const child = run.children.get(pages[matched] as number);
      if (!child) break;
      run = child;
      within = 0;
      while (within < run.pages.length && run.pages[within] === pages[matched + within]) within++;
      matched += within;
    }
    return { run, within, matched };
  }

  private split(tail: PageRun, at: number): PageRun {
    const head = new PageRun(tail.pages.slice(0, at), tail.parent);
    tail.pages = tail.pages.slice(at);
    tail.parent = head;
    head.children.set(tail.pages[0] as number, tail);
    return head;
  }

  private evict(): void {
    while (this.size > this.capacity) {
      const oldest = this.root.newer;
      const dropped = Math.min(oldest.pages.length, this.size - this.capacity);
      if (dropped === oldest.pages.length) {
        oldest.parent?.children.delete(oldest.pages[0] as number);
        oldest.unlink();
      }
      oldest.pages.length -= dropped;
      this.size -= dropped;
    }
  }
}
