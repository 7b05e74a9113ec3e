/** Tells any client when another's call last ended. Times are by `AwakeClock`. */
import type { ClientInfo } from "../../contract/Call.ts";

export class LastEnds {
  private latestClient: string | undefined;
  private latestAt = -Infinity;
  /** For the clients other than the latest. */
  private othersAt = -Infinity;

  note({ id }: ClientInfo, now: number): void {
    if (id !== this.latestClient) this.othersAt = this.latestAt;
    this.latestClient = id;
    this.latestAt = now;
  }

  ofOthersThan({ id }: ClientInfo): number {
    return id === this.latestClient ? this.othersAt : this.latestAt;
  }
}
