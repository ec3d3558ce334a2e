// The scan kernels that read records one at a time. Included after simd/target.h.
#pragma once

NBNN_TARGET_BEGIN

// With a record's codes as points, dot() gives x·q + kDotOffset × Σq.
constexpr int32_t kDotOffset = 128 - kDotCentre;

// With its nibbles as points, it gives n·q − kDotCentre × Σq.
constexpr int32_t kNibbleOffset = kNibbleStep * kDotCentre + kLowestNibbleCode;

NBNN_INLINE Points pointsOf(Bytes codes) { return toPoints(codes ^ 0x80); }
NBNN_INLINE Points pointsOfOne() { return toPoints(splat<Bytes>(uint8_t{kDotCentre + 1})); }

NBNN_INLINE CodeFactors factorsOf(const Scan& scan, const uint8_t* record) {
  return load<CodeFactors>(record + scan.recordBytes - sizeof(CodeFactors));
}

NBNN_INLINE double normOf(CodeFactors factors) {
  return static_cast<double>(factors.scale) * factors.scale * factors.squares;
}

// The codes of a record as whole vectors. The last one may reach into the record's factors.
struct CodeVectors {
  NBNN_INLINE explicit CodeVectors(size_t quads) : last((quads - 1) / kLanes * kVectorBytes) {
    Ints lanes{};
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<int32_t>(lane);
    lastMask = (Bytes)(lanes <= static_cast<int32_t>((quads - 1) % kLanes));
  }

  NBNN_INLINE Bytes at(const uint8_t* record, size_t offset) const {
    const auto codes = load<Bytes>(record + offset);
    return offset == last ? codes & lastMask : codes;
  }

  size_t last;
  Bytes lastMask;
};

inline Query prepare(const Scan& scan, const uint8_t* record) {
  const CodeVectors vectors(scan.quads);
  Ints sums{}, squares{};
  for (size_t offset = 0; offset <= vectors.last; offset += kVectorBytes) {
    const Bytes codes = vectors.at(record, offset);
    sums = dot(sums, pointsOfOne(), toQuads(codes));
    squares = dot(squares, pointsOf(codes), toQuads(codes));
  }
  const int32_t sum = sumLanes(sums);
  if (scan.lossless) return {record, sum, sumLanes(squares) - kDotOffset * sum, 1, 0};
  const CodeFactors factors = factorsOf(scan, record);
  return {record, sum, factors.squares, factors.scale, static_cast<float>(normOf(factors))};
}

enum class Form : uint8_t { kLossless, kLossy, kPacked };

// Records that are measured together, and perhaps others that are fetched meanwhile.
struct Four {
  NBNN_INLINE const uint8_t* operator[](size_t i) const { return records[i]; }

  NBNN_INLINE Bytes codes(size_t i, size_t offset) const {
    if (fetches) __builtin_prefetch(upcoming[i] + offset);
    return load<Bytes>(records[i] + offset);
  }

  const uint8_t* records[4];
  const uint8_t* upcoming[4];
  bool fetches = false;
};

// A lossless record has no room for its length: that would cost another cache line.
NBNN_INLINE FourInts losslessRanks(const CodeVectors& vectors, const Query& query,
                                   const Four& records) {
  Ints products[4] = {}, squares[4] = {}, sums[4] = {};
  for (size_t offset = 0; offset <= vectors.last; offset += kVectorBytes) {
    const Quads quads = toQuads(vectors.at(query.record, offset));
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) {
      const auto codes = records.codes(i, offset);
      products[i] = dot(products[i], pointsOf(codes), quads);
      squares[i] = dot(squares[i], pointsOf(codes), toQuads(codes));
      sums[i] = dot(sums[i], pointsOfOne(), toQuads(codes));
    }
  }
  NBNN_UNROLL for (size_t i = 0; i < 4; ++i) squares[i] -= kDotOffset * sums[i] + 2 * products[i];
  return sumLanesOfEach(squares) + (query.squares + 2 * kDotOffset * query.sum);
}

NBNN_INLINE FourInts byteProducts(const CodeVectors& vectors, const Query& query,
                                  const Four& records) {
  Ints products[4] = {};
  for (size_t offset = 0; offset <= vectors.last; offset += kVectorBytes) {
    const Quads quads = toQuads(vectors.at(query.record, offset));
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) {
      products[i] = dot(products[i], pointsOf(records.codes(i, offset)), quads);
    }
  }
  return sumLanesOfEach(products) - kDotOffset * query.sum;
}

NBNN_INLINE FourInts nibbleProducts(const Scan& scan, const CodeVectors& vectors,
                                    const Query& query, const Four& records) {
  Ints products[4] = {};
  for (size_t offset = 0; offset <= vectors.last; offset += kVectorBytes) {
    const Bytes low = vectors.at(query.record, offset),
                high = vectors.at(query.record + 2 * scan.quads, offset);
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) {
      const auto codes = records.codes(i, offset);
      products[i] += widenSums(
          dotNibbles(dotNibbles(NibbleSums{}, lowNibbles(codes), low), highNibbles(codes), high));
    }
  }
  return sumLanesOfEach(products) * kNibbleStep + kNibbleOffset * query.sum;
}

// In doubles, or rounding would drown the distances within a crowd far from the centre, and a graph
// would link it at random.
NBNN_INLINE FourInts lossyRanks(const Scan& scan, const Query& query, FourInts products,
                                const Four& records, size_t recordBytes) {
  using FourDoubles = VectorOf<double, 4>::Type;
  using FourFloats = VectorOf<float, 4>::Type;
  using TwoLongs = VectorOf<int64_t, 2>::Type;
  const size_t at = recordBytes - sizeof(CodeFactors);
  const auto a = (FourInts)TwoLongs{load<int64_t>(records[0] + at), load<int64_t>(records[1] + at)},
             b = (FourInts)TwoLongs{load<int64_t>(records[2] + at), load<int64_t>(records[3] + at)};
  const auto scales =
      __builtin_convertvector((FourFloats)(FourInts{a[0], a[2], b[0], b[2]}), FourDoubles);
  const auto squares = __builtin_convertvector((FourInts{a[1], a[3], b[1], b[3]}), FourDoubles);
  const double start = scan.normWeight > 0 ? normOf({query.scale, query.squares}) : query.norm;
  const FourDoubles estimates =
      start + scales * (scales * squares * static_cast<double>(scan.normWeight) -
                        __builtin_convertvector(products, FourDoubles) * (2.0 * query.scale));
  return max((FourInts) __builtin_convertvector(estimates, FourFloats), FourInts{});
}

template <Form kForm>
NBNN_INLINE FourInts ranksOfFour(const Scan& scan, const CodeVectors& vectors, const Query& query,
                                 const Four& records) {
  if constexpr (kForm == Form::kLossless) {
    return losslessRanks(vectors, query, records);
  } else if constexpr (kForm == Form::kLossy) {
    return lossyRanks(scan, query, byteProducts(vectors, query, records), records,
                      scan.recordBytes);
  } else {
    return lossyRanks(scan, query, nibbleProducts(scan, vectors, query, records), records,
                      scan.recordBytes / 2);
  }
}

template <Form kForm>
NBNN_INLINE void measureAll(const Scan& scan, const Query& query,
                            std::span<const uint8_t* const> records, Rank* ranks) {
  const CodeVectors vectors(scan.layout.lines);
  const size_t count = records.size();
  for (size_t first = 0; first < count; first += 4) {
    // The last record is repeated to make up four, which is cheaper than a branch.
    size_t at[4];
    Four four;
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) four.records[i] =
        records[at[i] = min(first + i, count - 1)];
    const FourInts found = ranksOfFour<kForm>(scan, vectors, query, four);
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) ranks[at[i]] = found[i];
  }
}

inline void measure(const Scan& scan, const Query& query, std::span<const uint8_t* const> records,
                    Rank* ranks) {
  if (scan.lossless) return measureAll<Form::kLossless>(scan, query, records, ranks);
  if (scan.packed) return measureAll<Form::kPacked>(scan, query, records, ranks);
  measureAll<Form::kLossy>(scan, query, records, ranks);
}

inline void interleave(const Scan& scan, std::span<const uint8_t* const> records,
                       const uint32_t* slots, size_t firstLane, uint8_t* block) {
  const BlockLayout layout = scan.layout;
  const bool packed = scan.packed;
  for (size_t lane = firstLane; lane < kBlockRecords; ++lane) {
    uint8_t* column = block + 4 * lane;
    const size_t index = lane - firstLane;
    if (index >= records.size()) {
      // So long that a scan seldom looks at the slot.
      store(column + layout.norms, scan.lossless ? INT32_MAX : std::bit_cast<int32_t>(FLT_MAX));
      store(column + layout.slots, kNoSlot);
      continue;
    }
    const uint8_t* record = records[index];
#ifdef __clang__
// It would use scatter instructions, which are slower than plain stores.
#pragma clang loop vectorize(disable)
#endif
    for (size_t line = 0; line < layout.lines; ++line) {
      const auto quad = load<uint32_t>(record + 4 * line);
      store(column + line * kCacheLine,
            packed ? packQuads(quad, load<uint32_t>(record + 4 * (layout.lines + line)))
                   : quad ^ 0x80808080);
    }
    if (scan.lossless) {
      store(column + layout.norms, prepare(scan, record).squares);
    } else {
      store(column + layout.norms, static_cast<float>(normOf(factorsOf(scan, record))));
      store(column + layout.scales, factorsOf(scan, record).scale);
    }
    store(column + layout.slots, slots[index]);
  }
}

NBNN_TARGET_END
