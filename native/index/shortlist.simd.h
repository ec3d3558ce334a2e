// Insertion into a Shortlist. Included after simd/target.h.
#pragma once

NBNN_TARGET_BEGIN

constexpr size_t kKeyLanes = kVectorBytes / sizeof(Key);
// A list of up to so many vectors stays in registers while a tile's hits are inserted.
constexpr size_t kMostHeldVectors = kTileRows * kTileColumns / 2;

NBNN_INLINE bool holds(const Longs* keys, size_t vectors, Key key) {
  using Words = VectorOf<uint32_t, kLanes>::Type;
  // No rank is −1, so only a slot can match.
  const auto sought = (Words)splat<Longs>(key | keyOf(-1, 0));
  auto least = splat<Words>(1U);
  NBNN_UNROLL for (size_t i = 0; i < vectors; ++i) least = min(least, (Words)keys[i] ^ sought);
  return greaterBits(splat<Ints>(1), (Ints)least) != 0;
}

// With no branch to mispredict: each place keeps its key, takes the new one or the one before. A
// key beyond the last one changes nothing.
NBNN_INLINE void insertSorted(Longs* keys, size_t vectors, Key key) {
  const auto inserted = splat<Longs>(key);
  auto previous = splat<Longs>(Key{INT64_MIN});
  NBNN_UNROLL for (size_t i = 0; i < vectors; ++i) {
    const Longs current = keys[i];
    keys[i] = max(shiftIn(previous, current), min(current, inserted));
    previous = current;
  }
}

// The records of one tile that are within a list's limit.
struct Hits {
  uint64_t lanes;
  const Rank* ranks;
  const uint32_t* slots;

  // kNoKey if the record is hidden.
  NBNN_INLINE Key take(const Scan& scan) {
    const size_t lane = __builtin_ctzll(lanes);
    lanes &= lanes - 1;
    return scan.hidden.hides(slots[lane]) ? kNoKey : keyOf(ranks[lane], slots[lane]);
  }
};

// No record is in one tile twice, so repeats are looked for in the list as it was `before`. Then no
// insertion waits for that.
NBNN_INLINE void insertEach(const Scan& scan, Hits hits, const Longs* before, Longs* keys,
                            size_t vectors) {
  do {
    Key key = hits.take(scan);
    if (scan.mayRepeat) key |= -Key{holds(before, vectors, key)} & kNoKey;
    insertSorted(keys, vectors, key);
  } while (hits.lanes != 0);
}

template <size_t Vectors>
NBNN_INLINE void insertHeld(const Scan& scan, Hits hits, Longs* keys, size_t vectors) {
  if constexpr (Vectors > kMostHeldVectors) {
    insertEach(scan, hits, keys, keys, vectors);
  } else {
    if (vectors > Vectors) return insertHeld<Vectors + 1>(scan, hits, keys, vectors);
    Longs held[Vectors];
    NBNN_UNROLL for (size_t i = 0; i < Vectors; ++i) held[i] = keys[i];
    insertEach(scan, hits, keys, held, Vectors);
    NBNN_UNROLL for (size_t i = 0; i < Vectors; ++i) keys[i] = held[i];
  }
}

// There is at least one hit.
__attribute__((noinline)) inline void insertHits(const Scan& scan, uint64_t lanes,
                                                 const Rank* ranks, const uint32_t* slots,
                                                 Shortlist& list) {
  Hits hits{lanes, ranks, slots};
  if (list.isPlain()) {
    insertHeld<1>(scan, hits, reinterpret_cast<Longs*>(list.sorted()),
                  divideUp(list.capacity(), kKeyLanes));
    return list.tighten();
  }
  while (hits.lanes != 0) {
    const Key key = hits.take(scan);
    if (key != kNoKey) list.take(key, scan.mayRepeat);
  }
}

inline void offer(Shortlist& list, Key key) {
  if (rankIn(key) > list.limit()) return;
  if (!list.isPlain()) return list.take(key, false);
  insertSorted(reinterpret_cast<Longs*>(list.sorted()), divideUp(list.capacity(), kKeyLanes), key);
  list.tighten();
}

NBNN_TARGET_END
