import { monotonicMs } from '../threads/messages';
import type { RunError } from '../util/errors';
import { type Offset, offsetOf, type RoundTrip } from './clocks';
import type { Mailbox } from './mailbox';
import { type Hello, readClocks, type ToFollower, type ToLeader, type TrialReport } from './messages';

const CLOCK_EXCHANGES = 8;

type Report<Type> = Extract<TrialReport, { type: Type }>;

/** A follower, as the leader sees it. */
export class Peer {
  readonly index: number;
  readonly host: string;
  onProgress?: (progress: Report<'progress'>) => void;
  private readonly awaited = new Map<string, { resolve(report: TrialReport): void; reject(fault: RunError): void }>();
  private lost?: RunError;

  constructor(
    readonly name: string,
    { index, host }: Hello,
    private readonly mailbox: Mailbox<ToLeader, ToFollower>,
  ) {
    this.index = index;
    this.host = host;
  }

  tell(message: ToFollower): void {
    this.mailbox.send(this.name, message);
  }

  /** Rejects if the shard is lost first. */
  next<Type extends TrialReport['type']>(type: Type): Promise<Report<Type>> {
    if (this.lost) return Promise.reject(this.lost);
    return new Promise<TrialReport>((resolve, reject) => this.awaited.set(type, { resolve, reject })) as Promise<
      Report<Type>
    >;
  }

  hear(report: TrialReport): void {
    if (this.lost) return;
    if (report.type === 'progress') this.onProgress?.(report);
    else this.awaited.get(report.type)?.resolve(report);
  }

  lose(fault: RunError): void {
    this.lost ??= fault;
    for (const { reject } of this.awaited.values()) reject(fault);
  }

  async measureClocks(): Promise<Offset & { slowestMs: number }> {
    const exchanges: RoundTrip[] = [];
    while (exchanges.length < CLOCK_EXCHANGES) {
      const asked = readClocks();
      this.tell({ type: 'read-clock' });
      this.mailbox.hurry();
      const { reading } = await this.next('clock');
      exchanges.push({ asked, answer: reading, backMs: monotonicMs() });
    }
    const slowestMs = Math.max(...exchanges.map(({ asked, backMs }) => backMs - asked.monotonicMs));
    return { ...offsetOf(exchanges), slowestMs };
  }
}
