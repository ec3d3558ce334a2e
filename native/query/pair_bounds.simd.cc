#include "query/pair_bounds.h"

#include "simd/target.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kMostRows = std::min<size_t>(8, kTileRows* kTileColumns / 2);
constexpr size_t kFetchedAhead = 4096;

struct Strip {
  const QueryLanes& queries;
  size_t firstQuery;
  const uint8_t* stored;
  size_t count;
  float* bounds;
};

template <typename Number>
NBNN_INLINE Number boundOf(const QueryLanes& queries, size_t query, CodeTerms terms,
                           Number product) {
  return terms.squares - terms.length * load<Number>(queries.errors + query) -
         terms.error * load<Number>(queries.lengths + query) -
         product * terms.scale * load<Number>(queries.scales + query);
}

template <size_t Rows, size_t Columns>
NBNN_INLINE void boundTile(const Strip& strip, size_t row, Floats* least) {
  const QueryLanes& queries = strip.queries;
  const size_t quads = queries.quads, stride = sizeof(CodeTerms) + 4 * quads;
  const uint8_t* tile = strip.stored + row * stride;
  const uint8_t* columns[Columns];
  NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
    const size_t query = strip.firstQuery + c * kLanes;
    columns[c] = queries.codes + query / QueryLanes::kPadding * quads * kCacheLine +
                 query % QueryLanes::kPadding * 4;
  }
  Ints sums[Rows][Columns];
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const auto sum = load<int32_t>(tile + r * stride + offsetof(CodeTerms, sum));
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      sums[r][c] = splat<Ints>((kDotCentre - 128) * sum);
    }
  }
  for (size_t quad = 0; quad < quads; ++quad) {
    __builtin_prefetch(tile + kFetchedAhead + quad * 5 * Rows);
    Points points[Columns];
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      points[c] = toPoints(load<Bytes>(columns[c] + quad * kCacheLine));
    }
    const uint8_t* codes = tile + sizeof(CodeTerms) + 4 * quad;
    NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const Quads values = toQuads((Bytes)splat<Ints>(load<int32_t>(codes + r * stride)));
      NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
        sums[r][c] = dot(sums[r][c], points[c], values);
      }
    }
  }
  NBNN_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const auto terms = load<CodeTerms>(tile + r * stride);
    NBNN_UNROLL for (size_t c = 0; c < Columns; ++c) {
      const size_t query = strip.firstQuery + c * kLanes;
      const auto bound = boundOf(queries, query, terms, toFloats(sums[r][c]));
      least[c] = min(least[c], bound);
      if (strip.bounds != nullptr) store(strip.bounds + (row + r) * queries.width + query, bound);
    }
  }
}

template <size_t Rows, size_t Columns>
NBNN_INLINE void boundRows(const Strip& strip, size_t row, Floats* least) {
  for (; row + Rows <= strip.count; row += Rows) boundTile<Rows, Columns>(strip, row, least);
  if constexpr (Rows > 1) boundRows<Rows / 2, Columns>(strip, row, least);
}

template <size_t Columns>
void boundStrip(const Strip strip, float* least) {
  Floats lanes[Columns];
  std::memcpy(lanes, least + strip.firstQuery, sizeof lanes);
  boundRows<kMostRows, Columns>(strip, 0, lanes);
  std::memcpy(least + strip.firstQuery, lanes, sizeof lanes);
}

// The last register of a vector ends where that does, and what it repeats is masked out.
template <typename Use>
NBNN_INLINE void boundLone(const QueryLanes query, const uint8_t* stored, size_t count,
                           const uint8_t* upcoming, Use use) {
  const size_t bytes = 4 * query.quads, last = bytes - kVectorBytes;
  const size_t stride = sizeof(CodeTerms) + bytes;
  Ints isNew{};
  for (size_t lane = (kLanes - query.quads % kLanes) % kLanes; lane < kLanes; ++lane)
    isNew[lane] = -1;
  for (size_t row = 0; row < count; ++row, stored += stride, upcoming += stride) {
    const uint8_t* codes = stored + sizeof(CodeTerms);
    __builtin_prefetch(upcoming + last);
    __builtin_prefetch(upcoming + bytes);
    Ints sum = dot(Ints{}, toPoints(load<Bytes>(query.codes + last)),
                   toQuads((Bytes)(load<Ints>(codes + last) & isNew)));
    for (size_t i = 0; i < last; i += kVectorBytes) {
      __builtin_prefetch(upcoming + i);
      sum = dot(sum, toPoints(load<Bytes>(query.codes + i)), toQuads(load<Bytes>(codes + i)));
    }
    const auto terms = load<CodeTerms>(stored);
    const int32_t product = sumLanes(sum) + (kDotCentre - 128) * terms.sum;
    use(row, boundOf(query, 0, terms, static_cast<float>(product)));
  }
}

void bound(const QueryLanes& queries, const uint8_t* stored, size_t count, float* least,
           float* bounds) {
  if (QueryLanes::isLone(queries.count, queries.quads)) {
    return boundLone(queries, stored, count, stored + kFetchedAhead, [&](size_t row, float own) {
      *least = std::min(*least, own);
      if (bounds != nullptr) bounds[row * queries.width] = own;
    });
  }
  size_t query = 0;
  for (; query + kLanes < queries.count; query += 2 * kLanes)
    boundStrip<2>({queries, query, stored, count, bounds}, least);
  if (query < queries.count) boundStrip<1>({queries, query, stored, count, bounds}, least);
}

size_t within(const QueryLanes& queries, const float* bounds, size_t count, const float* limits,
              Pair* pairs) {
  size_t found = 0;
  for (uint32_t row = 0; row < count; ++row, bounds += queries.width) {
    for (uint32_t query = 0; query < queries.count; query += kLanes) {
      const uint32_t used = (1U << min(kLanes, queries.count - query)) - 1;
      for (uint32_t lanes =
               ~greaterBits(load<Floats>(bounds + query), load<Floats>(limits + query)) & used;
           lanes != 0; lanes &= lanes - 1) {
        pairs[found++] = {row, query + __builtin_ctz(lanes)};
      }
    }
  }
  return found;
}

size_t loneWithin(const QueryLanes& query, const uint8_t* stored, size_t count, float limit,
                  const uint8_t* upcoming, uint32_t* vectors) {
  size_t found = 0;
  boundLone(query, stored, count, upcoming, [&](size_t row, float own) {
    vectors[found] = row;
    found += !(own > limit);
  });
  return found;
}

}  // namespace

const PairKernels kPairKernels = {bound, within, loneWithin};
NBNN_TARGET_END
