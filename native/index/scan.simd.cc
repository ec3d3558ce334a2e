#include "index/scan.h"

#include <cfloat>

#include "index/nibbles.h"
#include "simd/target.h"

#include "index/records.simd.h"
#include "index/shortlist.simd.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kVectorsPerBlock = kBlockRecords / kLanes;
constexpr size_t kTileBlocks = kTileColumns / kVectorsPerBlock;

NBNN_INLINE const uint8_t* columnOf(const Scan& scan, const uint8_t* tile, size_t column) {
  return tile + column / kVectorsPerBlock * scan.layout.bytes +
         column % kVectorsPerBlock * kVectorBytes;
}

// Without a byte instruction, Quads are two vectors of wider values. A query is then widened once
// for all its tiles, with the two halves of each quad side by side.
constexpr size_t kQuadHalves = sizeof(Quads) / kVectorBytes;

NBNN_INLINE const uint8_t* widened(const Scan& scan, const uint8_t* record, size_t row) {
  if constexpr (kQuadHalves == 1) return record;
  auto* wide = reinterpret_cast<int32_t*>(scanScratch(2 * kTileRows * scan.recordBytes) +
                                          2 * row * scan.recordBytes);
  for (size_t quad = 0; quad < scan.quads; quad += kLanes) {
    Ints halves[2] = {};
    store(halves, toQuads(load<Bytes>(record + 4 * quad)));
    for (size_t lane = 0; lane < kLanes; ++lane) {
      wide[2 * (quad + lane)] = halves[0][lane];
      wide[2 * (quad + lane) + 1] = halves[1][lane];
    }
  }
  return reinterpret_cast<const uint8_t*>(wide);
}

NBNN_INLINE Quads splatQuad(const uint8_t* query, size_t quad) {
  const uint8_t* bytes = query + 4 * kQuadHalves * quad;
  if constexpr (kQuadHalves == 1) return toQuads((Bytes)splat<Ints>(load<int32_t>(bytes)));
  const Ints halves[2] = {splat<Ints>(load<int32_t>(bytes)), splat<Ints>(load<int32_t>(bytes + 4))};
  return load<Quads>(halves);
}

// A tile turns each sum into a score, which is higher for a nearer record, and compares it with the
// query's bar. Only a query with a score above its bar has its ranks worked out.

// rank = |x|² + |q|² − 2 x·q, where a sum starts at −|x|²/2 and is its own score.
struct LosslessScores {
  using Score = Ints;
  static constexpr bool kPacked = false;

  NBNN_INLINE static int32_t barOf(const Collector& collector) {
    const int64_t term = collector.query.squares + 2 * kDotOffset * int64_t{collector.query.sum};
    return static_cast<int32_t>(((term - collector.list.limit()) >> 1) - 1);
  }
  NBNN_INLINE static Ints start(const Scan& scan, const uint8_t* column, const Query& /*query*/) {
    return -(load<Ints>(column + scan.layout.norms) >> 1);
  }
  NBNN_INLINE static Ints score(const Scan&, const uint8_t*, const Query&, Ints sum) { return sum; }
  NBNN_INLINE static Ints rank(const Scan& scan, const uint8_t* column, const Query& query,
                               Ints score) {
    const Ints oddNorm = load<Ints>(column + scan.layout.norms) & 1;
    return oddNorm + (query.squares + 2 * kDotOffset * query.sum) - 2 * score;
  }
};

// rank = |x|² + |q|² − 2 scale(x) scale(q) x·q, where the score is all that depends on x, negated.
struct LossyScores {
  using Score = Floats;
  static constexpr bool kPacked = false;

  NBNN_INLINE static float barOf(const Collector& collector) {
    const auto limit =
        std::bit_cast<float>(max(0, min(collector.list.limit(), kInfiniteFloatRank)));
    // Rounding must not lose a tie.
    return collector.query.norm * (1 - 1e-6f) - limit * (1 + 1e-6f) - FLT_MIN;
  }
  NBNN_INLINE static Ints start(const Scan&, const uint8_t*, const Query& query) {
    return splat<Ints>(-kDotOffset * query.sum);
  }
  NBNN_INLINE static Floats score(const Scan& scan, const uint8_t* column, const Query& query,
                                  Ints sum) {
    return toFloats(sum) * load<Floats>(column + scan.layout.scales) * (2 * query.scale) -
           load<Floats>(column + scan.layout.norms) * scan.normWeight;
  }
  NBNN_INLINE static Ints rank(const Scan&, const uint8_t*, const Query& query, Floats score) {
    return max((Ints)(query.norm - score), Ints{});
  }
};

struct PackedScores : LossyScores {
  static constexpr bool kPacked = true;

  NBNN_INLINE static Ints start(const Scan&, const uint8_t*, const Query&) { return Ints{}; }
  NBNN_INLINE static Floats score(const Scan& scan, const uint8_t* column, const Query& query,
                                  Ints sum) {
    return LossyScores::score(scan, column, query, sum * kNibbleStep + kNibbleOffset * query.sum);
  }
};

template <typename Scores, size_t Columns>
NBNN_INLINE void collect(const Scan& scan, const uint8_t* tile, const Ints* sums,
                         Collector& collector) {
  Rank ranks[Columns * kLanes];
  uint32_t slots[Columns * kLanes];
  auto least = splat<Ints>(kNoLimit);
  auto lastSlot = splat<Ints>(-1);
  NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
    const uint8_t* column = columnOf(scan, tile, c);
    const auto score = Scores::score(scan, column, collector.query, sums[c]);
    const auto slot = load<Ints>(column + scan.layout.slots);
    const Ints rank =
        slot < 0 ? splat<Ints>(kNoLimit) : Scores::rank(scan, column, collector.query, score);
    store(ranks + c * kLanes, rank);
    store(slots + c * kLanes, slot);
    least = min(least, rank);
    lastSlot = max(lastSlot, slot);
  }
  requireIntact(greaterBits(lastSlot, splat<Ints>(static_cast<int32_t>(scan.slotCount - 1))) == 0,
                "slot");

  Shortlist& list = collector.list;
  Rank limit = min(list.limit(), kNoLimit - 1);
  if (list.capacity() == 1 && scan.hidden.empty()) limit = min(limit, ~maxLanes(~least));
  uint64_t beyond = 0;
  NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
    beyond |= uint64_t{greaterBits(load<Ints>(ranks + c * kLanes), splat<Ints>(limit))}
              << (c * kLanes);
  }
  const uint64_t lanes = ~beyond & (~uint64_t{0} >> (64 - Columns * kLanes));
  if (lanes != 0) insertHits(scan, lanes, ranks, slots, list);
}

// Out of line, so that it takes no registers from the tile.
template <typename Scores, size_t Columns, typename Bar>
__attribute__((noinline)) void collectRows(const Scan& scan, const uint8_t* tile, uint32_t rows,
                                           const Ints (*sums)[Columns],
                                           Collector* const* collectors, Bar* bars) {
  for (; rows != 0; rows &= rows - 1) {
    const size_t row = __builtin_ctz(rows);
    collect<Scores, Columns>(scan, tile, sums[row], *collectors[row]);
    bars[row] = Scores::barOf(*collectors[row]);
  }
}

// Hands out the upcoming memory, a few cache lines to each tile.
struct Fetcher {
  NBNN_INLINE const uint8_t* take(size_t lines) {
    const uint8_t* taken = next;
    if (next < end) next += lines * kCacheLine;
    return taken;
  }

  const uint8_t* next;
  const uint8_t* end;
};

// The upcoming memory goes into the second-level cache. With one row, the hardware fetches as fast
// as it can anyway.
template <size_t Rows>
NBNN_INLINE void fetchLine(const uint8_t* ahead, size_t line) {
  if constexpr (Rows > 1) __builtin_prefetch(ahead + line * kCacheLine, 0, 2);
}

template <size_t Rows, size_t Columns>
NBNN_INLINE void addByteProducts(const Scan& scan, const uint8_t* tile, const Query* queries,
                                 const uint8_t* ahead, Ints (&sums)[Rows][Columns]) {
  const size_t quads = scan.quads;
  size_t quad = 0;
  do {
    fetchLine<Rows>(ahead, quad);
    Points points[Columns];
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      points[c] = toPoints(load<Bytes>(columnOf(scan, tile, c) + quad * kCacheLine));
    }
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const Quads four = splatQuad(queries[r].record, quad);
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) sums[r][c] =
          dot(sums[r][c], points[c], four);
    }
  } while (++quad < quads);
}

template <size_t Rows, size_t Columns>
NBNN_INLINE void addNibbleProducts(const Scan& scan, const uint8_t* tile, const Query* queries,
                                   const uint8_t* ahead, Ints (&sums)[Rows][Columns]) {
  const size_t lines = scan.layout.lines;
  size_t line = 0;
  do {
    NibbleSums partial[Rows][Columns];
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) partial[r][c] = NibbleSums{};
    }
    const size_t end = kMostNibbleDots == SIZE_MAX ? lines : min(lines, line + kMostNibbleDots / 2);
    do {
      fetchLine<Rows>(ahead, line);
      NBNN_UNROLL for (size_t half = 0; half < 2; ++half) {
        // Loading the line again for its second half saves registers.
        __asm__("" : "+r"(tile));
        Bytes nibbles[Columns];
        NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
          const auto bytes = load<Bytes>(columnOf(scan, tile, c) + line * kCacheLine);
          nibbles[c] = half == 0 ? lowNibbles(bytes) : highNibbles(bytes);
        }
        NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
          const auto four =
              (Bytes)splat<Ints>(load<int32_t>(queries[r].record + 4 * (half * lines + line)));
          NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) partial[r][c] =
              dotNibbles(partial[r][c], nibbles[c], four);
        }
      }
    } while (++line < end);
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) sums[r][c] += widenSums(partial[r][c]);
    }
  } while (line < lines);
}

template <typename Scores, size_t Rows, size_t Blocks, typename Bar>
NBNN_INLINE void scanTile(const Scan& scan, const uint8_t* tile, const Query* queries,
                          Collector* const* collectors, Bar* bars, Fetcher& fetcher) {
  constexpr size_t kColumns = Blocks * kVectorsPerBlock;
  Ints sums[Rows][kColumns];
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) {
      sums[r][c] = Scores::start(scan, columnOf(scan, tile, c), queries[r]);
    }
  }
  const uint8_t* ahead = fetcher.take(scan.layout.lines);
  if constexpr (Scores::kPacked) {
    addNibbleProducts(scan, tile, queries, ahead, sums);
  } else {
    addByteProducts(scan, tile, queries, ahead, sums);
  }

  uint32_t rowsWithHits = 0;
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    auto best = Scores::score(scan, tile, queries[r], sums[r][0]);
    NBNN_UNROLL for (size_t c = 1; c < kColumns; ++c) {
      best = max(Scores::score(scan, columnOf(scan, tile, c), queries[r], sums[r][c]), best);
    }
    rowsWithHits |= uint32_t{greaterBits(best, splat<typename Scores::Score>(bars[r])) != 0} << r;
  }
  if (rowsWithHits == 0) [[likely]] {
    return;
  }
  Ints spilled[Rows][kColumns];
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    NBNN_UNROLL for (size_t c = 0; c < kColumns; ++c) spilled[r][c] = sums[r][c];
  }
  collectRows<Scores, kColumns>(scan, tile, rowsWithHits, spilled, collectors, bars);
}

template <typename Scores, size_t Rows>
void scanRows(const Scan& scan, std::span<const uint8_t> blocks, Collector* const* collectors,
              size_t rows, Fetcher& fetcher) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return scanRows<Scores, Rows - 1>(scan, blocks, collectors, rows, fetcher);
  }
  Query queries[Rows];
  decltype(Scores::barOf(*collectors[0])) bars[Rows];
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    queries[r] = collectors[r]->query;
    if constexpr (!Scores::kPacked) queries[r].record = widened(scan, queries[r].record, r);
    bars[r] = Scores::barOf(*collectors[r]);
  }
  const size_t blockBytes = scan.layout.bytes;
  const uint8_t* tile = blocks.data();
  const uint8_t* end = tile + blocks.size();
  for (; static_cast<size_t>(end - tile) >= kTileBlocks * blockBytes;
       tile += kTileBlocks * blockBytes) {
    scanTile<Scores, Rows, kTileBlocks>(scan, tile, queries, collectors, bars, fetcher);
  }
  if constexpr (kTileBlocks > 1) {
    if (static_cast<size_t>(end - tile) >= 2 * blockBytes) {
      scanTile<Scores, Rows, 2>(scan, tile, queries, collectors, bars, fetcher);
      tile += 2 * blockBytes;
    }
    if (tile < end) scanTile<Scores, Rows, 1>(scan, tile, queries, collectors, bars, fetcher);
  }
}

void scanBlocks(const Scan& scan, std::span<const uint8_t> blocks,
                std::span<Collector* const> collectors, Upcoming upcoming) {
  if (upcoming.empty()) upcoming = blocks.first(0);
  Fetcher fetcher{upcoming.data(), upcoming.data() + upcoming.size()};
  const auto scanSome = scan.lossless ? scanRows<LosslessScores, kTileRows>
                        : scan.packed ? scanRows<PackedScores, kTileRows>
                                      : scanRows<LossyScores, kTileRows>;
  const size_t count = collectors.size();
  for (size_t first = 0; first < count; first += kTileRows) {
    // The queries that meet in one cell lie all over their batch.
    for (size_t next = first + kTileRows; next < min(count, first + 2 * kTileRows); ++next) {
      if (next + kTileRows < count) __builtin_prefetch(collectors[next + kTileRows]);
      __builtin_prefetch(collectors[next]->query.record);
      __builtin_prefetch(collectors[next]->query.record + kCacheLine);
      Shortlist& list = collectors[next]->list;
      const size_t keys = min<size_t>(Shortlist::storageFor(list.capacity()), 48);
      for (size_t key = 0; key < keys; key += Shortlist::kKeysPerLine)
        __builtin_prefetch(list.sorted() + key);
    }
    scanSome(scan, blocks, &collectors[first], count - first, fetcher);
  }
}

}  // namespace

const ScanKernels kScanKernels = {prepare, scanBlocks, measure, offer, interleave};
NBNN_TARGET_END
