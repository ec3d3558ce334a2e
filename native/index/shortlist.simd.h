// Insertion into a Shortlist. Included after simd/target.h.
#pragma once

NBNN_TARGET_BEGIN

constexpr size_t kKeyLanes = kVectorBytes / sizeof(Key);

NBNN_INLINE bool holds(const Key* keys, size_t count, Key key) {
  Longs matches{};
  for (size_t i = 0; i < count; i += kKeyLanes) matches |= load<Longs>(keys + i) == key;
  return greaterBits(Ints{}, (Ints)matches) != 0;
}

// The key's rank must have been within the list's limit at some time.
NBNN_INLINE void insert(Shortlist& list, Key key, bool mayRepeat) {
  Key* keys = list.sorted();
  const size_t count = list.capacity();
  if (keys == nullptr) return list.pile(key, mayRepeat);
  if (mayRepeat && holds(keys, count, key)) return;

  // With no branch to mispredict: each place keeps its key, takes the new one or the one before.
  const auto inserted = splat<Longs>(key);
  auto previous = splat<Longs>(Key{INT64_MIN});
  for (size_t i = 0; i < count; i += kKeyLanes) {
    const auto current = load<Longs>(keys + i);
    store(keys + i, max(shiftIn(previous, current), min(current, inserted)));
    previous = current;
  }
  list.tighten();
}

NBNN_TARGET_END
