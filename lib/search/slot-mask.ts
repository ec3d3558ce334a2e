/** A set of slots, as the bits that native searches read. Slots past its end are not in it. */
export class SlotMask {
  /** Set while a pending call reads this mask, so that a write must copy it. */
  shared = false;

  constructor(
    public bits: Uint8Array = new Uint8Array(0),
    public count: number = 0,
  ) {}

  static fromBits(bits: Uint8Array): SlotMask {
    let count = 0;
    for (let index = 0; index < bits.length; index++) {
      for (let byte = bits[index]; byte !== 0; byte &= byte - 1) count++;
    }
    return new SlotMask(bits, count);
  }

  /** All of the first `slots` slots but the distinct `visible` ones. */
  static allBut(visible: Uint32Array, slots: number): SlotMask {
    const bits = new Uint8Array(Math.ceil(slots / 8)).fill(0xff);
    for (let i = 0; i < visible.length; i++) bits[visible[i] >>> 3] &= ~(1 << (visible[i] & 7));
    return new SlotMask(bits, slots - visible.length);
  }

  has(slot: number): boolean {
    return slot >>> 3 < this.bits.length && (this.bits[slot >>> 3] & (1 << (slot & 7))) !== 0;
  }

  add(slot: number): void {
    if (this.has(slot)) return;
    if (slot >>> 3 >= this.bits.length) {
      const longer = new Uint8Array(Math.ceil(1.25 * (slot >>> 3)) + 1);
      longer.set(this.bits);
      this.bits = longer;
    }
    this.bits[slot >>> 3] |= 1 << (slot & 7);
    this.count++;
  }

  copy(): SlotMask {
    return new SlotMask(this.bits.slice(), this.count);
  }

  addAll(slots: ArrayLike<number>): this {
    for (let i = 0; i < slots.length; i++) this.add(slots[i]);
    return this;
  }
}
