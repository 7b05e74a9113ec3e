/**
 * A Map for entries that come and go with each call.
 *
 * V8 keeps copying a busy Map's table. Once the Map is in the old generation, so are the copies, and
 * they hold every value that passed through until a full collection. So this one starts anew when it empties.
 */

export class TransientMap<Key, Value> {
  private entries = new Map<Key, Value>();

  get size(): number {
    return this.entries.size;
  }

  get(key: Key): Value | undefined {
    return this.entries.get(key);
  }

  /** Oldest first. */
  values(): Iterable<Value> {
    return this.entries.values();
  }

  set(key: Key, value: Value): void {
    this.entries.set(key, value);
  }

  /** False when there was no such entry. */
  delete(key: Key): boolean {
    const wasThere = this.entries.delete(key);
    if (this.entries.size === 0) this.entries = new Map();
    return wasThere;
  }
}
