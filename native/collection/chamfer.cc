#include "collection/chamfer.h"

#include <numeric>

namespace nbnn {
namespace {

constexpr size_t kPairsAtATime = 1 << 16;

template <typename Use>
void forEachPiece(std::span<const Stretch> members, size_t length, const Job& job, Use use) {
  for (const auto [segment, start, end] : members) {
    for (uint32_t first = start; first < end; first += length) {
      job.throwIfCancelled();
      use(Stretch{segment, first, static_cast<uint32_t>(std::min<size_t>(end, first + length))});
    }
  }
}

}  // namespace

struct Chamfer::Scratch {
  std::vector<double> distances;  // of each query so far
  double nearest = 0;
  std::vector<float> least, limits, bounds;
  std::vector<Pair> pairs;
};

Chamfer::Chamfer(const State& state, const Matrix& queries)
    : state_(state),
      queries_(queries),
      piece_(std::clamp<size_t>(std::bit_floor(kPairsAtATime / queries.count()), 16, 512)),
      codes_(state.segments.size()) {}

const Chamfer::Codes& Chamfer::codesOf(size_t segment) const {
  return codes_[segment].get([&] {
    const Segment& own = state_.segments[segment];
    // Under `compact` storage, they would take more memory than all the rest.
    const bool areKept = state_.config.rowStorage() != Storage::kCompact;
    const auto stored = own.memo->get<SlotCodes>(
        "codes", own.vectors, [&] { return std::make_unique<SlotCodes>(*own.vectors, areKept); });
    return Codes{stored, {*stored, queries_}, firstPositionOf(state_, segment)};
  });
}

void Chamfer::prefetch(std::span<const Stretch> members) const {
  constexpr size_t kMostFetched = 8;
  for (const auto [segment, first, end] : members.first(std::min(kMostFetched, members.size())))
    codesOf(segment).stored->prefetch(first, end);
}

double Chamfer::lowerBound(std::span<const Stretch> members, const Job& job) const {
  thread_local Scratch scratch;
  scratch.distances.assign(queries_.count(), INFINITY);
  forEachPiece(members, piece_, job, [&](Stretch piece) {
    const Codes& codes = codesOf(piece.segment);
    const QueryLanes lanes = codes.queries.lanes();
    scratch.least.assign(lanes.width, INFINITY);
    pairKernels().bound(
        lanes, codes.stored->read(*state_.segments[piece.segment].vectors, piece.first, piece.end),
        piece.end - piece.first, scratch.least.data(), nullptr);
    for (size_t query = 0; query < lanes.count; ++query) {
      scratch.distances[query] =
          std::min(scratch.distances[query], codes.queries.distanceOf(query, scratch.least[query]));
    }
  });
  return std::accumulate(scratch.distances.begin(), scratch.distances.end(), 0.0);
}

// First each query's likeliest vector, and then those that could still beat it.
void Chamfer::measurePiece(Stretch piece, Scratch& scratch, Measured& result) const {
  const IndexedVectors& vectors = *state_.segments[piece.segment].vectors;
  const Codes& codes = codesOf(piece.segment);
  const QueryLanes lanes = codes.queries.lanes();
  const size_t count = piece.end - piece.first;
  scratch.least.assign(lanes.width, INFINITY);
  scratch.limits.resize(lanes.width);
  scratch.bounds.resize(std::max(scratch.bounds.size(), count * lanes.width));
  scratch.pairs.resize(std::max(scratch.pairs.size(), count * lanes.count));
  pairKernels().bound(lanes, codes.stored->read(vectors, piece.first, piece.end), count,
                      scratch.least.data(), scratch.bounds.data());

  const Space space = measuredSpace(vectors.space());
  const DistanceFunction distanceOf = distanceKernels().exact(space.type, space.metric);
  for (const bool isFirstPass : {true, false}) {
    for (size_t query = 0; query < lanes.count; ++query) {
      scratch.limits[query] = std::min(codes.queries.boundOf(query, scratch.distances[query]),
                                       isFirstPass ? scratch.least[query] : INFINITY);
    }
    std::span pairs(scratch.pairs.data(),
                    pairKernels().within(lanes, scratch.bounds.data(), count, scratch.limits.data(),
                                         scratch.pairs.data()));
    if (!isFirstPass) {
      pairs = {pairs.begin(), std::remove_if(pairs.begin(), pairs.end(), [&](Pair pair) {
                 return scratch.bounds[pair.vector * lanes.width + pair.query] ==
                        scratch.least[pair.query];
               })};
    }
    std::vector<uint32_t> slots;
    slots.reserve(std::min(count, pairs.size()));
    for (const Pair pair : pairs) {
      if (!slots.empty() && slots.back() == piece.first + pair.vector) continue;
      slots.push_back(piece.first + pair.vector);
      if (!space.lossless()) vectors.rows.prefetch(slots.back());
    }
    result.rowsRead += slots.size();
    const Matrix records = space.lossless() && !slots.empty() ? vectors.read(slots, {}) : Matrix();
    auto pair = pairs.begin();
    for (size_t i = 0; i < slots.size(); ++i) {
      const uint8_t* row = space.lossless() ? records[i] : vectors.rows[slots[i]];
      const auto position = static_cast<uint32_t>(codes.firstPosition + slots[i]);
      for (; pair != pairs.end() && piece.first + pair->vector == slots[i]; ++pair) {
        const double distance = distanceOf(queries_[pair->query], row, space.dimensions);
        requireIntact(std::isfinite(distance), "vector");
        scratch.distances[pair->query] = std::min(scratch.distances[pair->query], distance);
        if (std::pair(distance, position) < std::pair(scratch.nearest, result.nearest))
          std::tie(scratch.nearest, result.nearest) = std::pair(distance, position);
      }
    }
  }
}

Chamfer::Measured Chamfer::exact(std::span<const Stretch> members, const Job& job) const {
  thread_local Scratch scratch;
  scratch.distances.assign(queries_.count(), INFINITY);
  scratch.nearest = INFINITY;
  Measured result{0, kNoSlot, 0};
  forEachPiece(members, piece_, job, [&](Stretch piece) { measurePiece(piece, scratch, result); });
  result.distance = std::accumulate(scratch.distances.begin(), scratch.distances.end(), 0.0);
  return result;
}

size_t Chamfer::lower(std::span<const Members> members, const Job& job) const {
  constexpr size_t kBytesAtATime = 4096, kRowsAhead = 2;
  const Space space = measuredSpace(state_.config.space());
  const size_t length = divideUp(kBytesAtATime, space.dimensions);
  const bool isLone = QueryLanes::isLone(1, space.quads());
  thread_local std::vector<Members> pieces, rivals;
  thread_local std::vector<uint32_t> passed;
  pieces.clear();
  rivals.clear();
  passed.resize(length);
  for (const auto [stretch, known] : members) {
    if (!isLone || !codesOf(stretch.segment).stored->serveOneQuery(stretch.first)) {
      rivals.push_back({stretch, known});
      continue;
    }
    forEachPiece({&stretch, 1}, length, job, [&, known = known](Stretch piece) {
      pieces.push_back({piece, known});
    });
  }
  if (!pieces.empty()) prefetch({&pieces[0].stretch, 1});
  for (size_t i = 0; i < pieces.size(); ++i) {
    job.throwIfCancelled();
    const auto [segment, first, end] = pieces[i].stretch;
    const Stretch next = pieces[std::min(i + 1, pieces.size() - 1)].stretch;
    const Codes& codes = codesOf(segment);
    Known* known = pieces[i].known;
    const size_t count = pairKernels().loneWithin(
        codes.queries.lanes(), codes.stored->read(*state_.segments[segment].vectors, first, end),
        end - first, codes.queries.boundOf(0, known->distance),
        codesOf(next.segment).stored->address(next.first), passed.data());
    for (const uint32_t offset : std::span(passed).first(count)) {
      if (codes.firstPosition + first + offset != known->nearest)
        rivals.push_back({{segment, first + offset, first + offset + 1}, known});
    }
  }

  const DistanceFunction distanceOf = distanceKernels().exact(space.type, space.metric);
  const bool isLossless = state_.config.space().lossless();
  size_t rowsRead = 0;
  for (size_t i = 0; i < rivals.size(); ++i) {
    const auto [segment, first, end] = rivals[i].stretch;
    const IndexedVectors& vectors = *state_.segments[segment].vectors;
    const size_t firstPosition = firstPositionOf(state_, segment);
    if (i + kRowsAhead < rivals.size() && !isLossless) {
      const Stretch later = rivals[i + kRowsAhead].stretch;
      state_.segments[later.segment].vectors->rows.prefetch(later.first);
    }
    Known& known = *rivals[i].known;
    for (uint32_t slot = first; slot < end; ++slot, ++rowsRead) {
      job.throwIfCancelled();
      const double distance =
          isLossless ? distanceOf(queries_[0], vectors.read({&slot, 1}, {})[0], space.dimensions)
                     : distanceOf(queries_[0], vectors.rows[slot], space.dimensions);
      requireIntact(std::isfinite(distance), "vector");
      const auto position = static_cast<uint32_t>(firstPosition + slot);
      if (std::pair(distance, position) < std::pair(known.distance, known.nearest))
        known = {distance, position};
    }
  }
  return rowsRead;
}

}  // namespace nbnn
