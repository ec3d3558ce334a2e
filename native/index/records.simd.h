// The scan kernels that read records one at a time. Included after simd/target.h.
#pragma once

NBNN_TARGET_BEGIN

// With a record's codes as points, dot() gives x·q + kDotOffset × Σq.
constexpr int32_t kDotOffset = 128 - kDotCentre;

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
  NBNN_INLINE explicit CodeVectors(const Scan& scan)
      : last((scan.layout.quads - 1) / kLanes * kVectorBytes) {
    Ints lanes{};
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<int32_t>(lane);
    lastMask = (Bytes)(lanes <= static_cast<int32_t>((scan.layout.quads - 1) % kLanes));
  }

  NBNN_INLINE Bytes at(const uint8_t* record, size_t offset) const {
    const auto codes = load<Bytes>(record + offset);
    return offset == last ? codes & lastMask : codes;
  }

  size_t last;
  Bytes lastMask;
};

inline Query prepare(const Scan& scan, const uint8_t* record) {
  const CodeVectors vectors(scan);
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

template <bool Lossless, size_t Count>
NBNN_INLINE void measureSome(const Scan& scan, const CodeVectors& vectors, const Query& query,
                             const uint8_t* const* records, Rank* ranks) {
  Ints products[Count] = {}, squares[Count] = {}, sums[Count] = {};
  for (size_t offset = 0; offset <= vectors.last; offset += kVectorBytes) {
    const Quads quads = toQuads(vectors.at(query.record, offset));
    NBNN_UNROLL for (size_t i = 0; i < Count; ++i) {
      const auto codes = load<Bytes>(records[i] + offset);
      products[i] = dot(products[i], pointsOf(codes), quads);
      // A lossless record has no room for its length: that would cost another cache line.
      if constexpr (Lossless) {
        squares[i] = dot(squares[i], pointsOf(codes), toQuads(codes));
        sums[i] = dot(sums[i], pointsOfOne(), toQuads(codes));
      }
    }
  }
  const int32_t offset = kDotOffset * query.sum;
  // In doubles, or rounding would drown the distances within a crowd far from the centre, and a
  // graph would link it at random.
  const double start = scan.normWeight > 0 ? normOf({query.scale, query.squares}) : query.norm;
  NBNN_UNROLL for (size_t i = 0; i < Count; ++i) {
    if constexpr (Lossless) {
      ranks[i] = sumLanes(squares[i] - kDotOffset * sums[i] - 2 * products[i]) + query.squares +
                 2 * offset;
    } else {
      const CodeFactors factors = factorsOf(scan, records[i]);
      const double product = sumLanes(products[i]) - offset;
      const double estimate =
          start + normOf(factors) * scan.normWeight - product * factors.scale * (2.0 * query.scale);
      ranks[i] = max(std::bit_cast<Rank>(static_cast<float>(estimate)), 0);
    }
  }
}

template <bool Lossless>
NBNN_INLINE void measureAll(const Scan& scan, const Query& query,
                            std::span<const uint8_t* const> records, Rank* ranks) {
  constexpr size_t kTogether = 4;
  const CodeVectors vectors(scan);
  size_t i = 0;
  for (; i + kTogether <= records.size(); i += kTogether) {
    measureSome<Lossless, kTogether>(scan, vectors, query, &records[i], ranks + i);
  }
  for (; i < records.size(); ++i) {
    measureSome<Lossless, 1>(scan, vectors, query, &records[i], ranks + i);
  }
}

inline void measure(const Scan& scan, const Query& query, std::span<const uint8_t* const> records,
                    Rank* ranks) {
  if (scan.lossless) return measureAll<true>(scan, query, records, ranks);
  measureAll<false>(scan, query, records, ranks);
}

inline void interleave(const Scan& scan, std::span<const uint8_t* const> records,
                       const uint32_t* slots, size_t firstLane, uint8_t* block) {
  const BlockLayout layout = scan.layout;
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
    for (size_t quad = 0; quad < layout.quads; ++quad) {
      store(column + quad * kCacheLine, load<uint32_t>(record + 4 * quad) ^ 0x80808080);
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
