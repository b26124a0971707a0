import { Host, type Scope } from "tenon/plugin-api";
import type { Target } from "./client/contract.ts";
import { Connection } from "./connection.ts";

export interface Lease {
  readonly connection: Connection;
  /** The last holder to let go closes the connection. */
  release(): Promise<void>;
}

/** The connections of all of a process's sessions. */
export class Pool {
  readonly #scope: Scope;
  readonly #held = new Map<string, { readonly connection: Connection; holders: number }>();
  readonly #warned = new Set<string>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  lease(target: Target): Lease {
    const key = JSON.stringify(target);
    const held = this.#held.get(key) ?? { connection: new Connection(target, this.#scope), holders: 0 };
    const { connection } = held;
    this.#held.set(key, held);
    held.holders++;
    const release = async (): Promise<void> => {
      if (--held.holders > 0) return;
      this.#held.delete(key);
      await connection.close();
    };
    return { connection, release };
  }

  /** Says each thing once, however many sessions meet it. */
  warn(message: string): void {
    if (!this.#warned.has(message)) this.#scope.use(Host).warn(message);
    this.#warned.add(message);
  }
}
