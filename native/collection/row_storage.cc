#include "collection/row_storage.h"

#include "collection/search.h"
#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kLeastMeasured = 2048;
constexpr size_t kQueries = 256, kWanted = 10, kCandidates = 32;

const float* floatsOf(const uint8_t* row) { return reinterpret_cast<const float*>(row); }

Matrix rowsAt(const State& state, std::span<const uint32_t> positions) {
  Matrix rows(positions.size(), state.config.space().rowBytes());
  for (size_t i = 0; i < positions.size(); ++i) {
    const Place place = state.placeOf(positions[i]);
    std::copy_n(state.segments[place.segment].vectors->rows[place.slot], rows.stride(),
                rows.writable(i));
  }
  return rows;
}

// Live vectors, spread evenly.
Matrix sampleOf(const State& state) {
  const std::vector<uint32_t> live = livePositions(state, nullptr);
  std::vector<uint32_t> chosen = Random(state.config.plan.seed).sample(kQueries, live.size());
  for (uint32_t& position : chosen) position = live[position];
  return rowsAt(state, chosen);
}

Buffer<float> centreOf(const Matrix& sample, size_t dimensions) {
  Buffer<float> centre(dimensions);
  std::vector<float> column(sample.count());
  for (size_t d = 0; d < dimensions; ++d) {
    for (size_t i = 0; i < column.size(); ++i) column[i] = floatsOf(sample[i])[d];
    std::ranges::nth_element(column, column.begin() + column.size() / 2);
    centre.data()[d] = column[column.size() / 2];
  }
  return centre;
}

// The recall of an exact search among the candidates, once they have been through the codec. The
// first candidate of each query is the query itself.
double recallThrough(const RowCodec& codec, const Space& space, const Matrix& queries,
                     const Matrix& candidates, const Neighbours& truth, const Job& job) {
  const Matrix stored = codec.encode(candidates, job);
  const DistanceFunction distanceOf = distanceKernels().exact(space.type, space.metric);
  std::vector<float> values(space.dimensions);
  size_t hits = 0;
  for (size_t query = 0; query < queries.count(); ++query) {
    const size_t first = query * kCandidates;
    std::vector<std::pair<double, size_t>> ranked;
    for (size_t i = first + 1; i < first + kCandidates; ++i) {
      codec.decode(stored[i], values.data());
      ranked.emplace_back(distanceOf(queries[query], values.data(), space.dimensions), i);
    }
    std::ranges::partial_sort(ranked, ranked.begin() + kWanted);
    for (size_t i = 0; i < kWanted; ++i)
      hits += truth.distances[ranked[i].second] <= truth.distances[first + kWanted];
  }
  return static_cast<double>(hits) / static_cast<double>(queries.count() * kWanted);
}

// None where even 8 bits lose too much.
RowStore::Codec shortestCodec(const State& state, const Job& job) {
  const Space space = state.config.space();
  const Matrix queries = sampleOf(state);
  const Neighbours truth =
      search(state, queries, {kCandidates, INFINITY, Effort::kEverything}, {}, job);
  const Matrix candidates = rowsAt(state, truth.slots);
  const Buffer<float> centre = centreOf(queries, space.dimensions);
  for (size_t bits = 1; bits <= 8; ++bits) {
    const auto codec = std::make_shared<RowCodec>(space.dimensions, bits, centre);
    if (codec->rowBytes() >= space.rowBytes()) break;
    if (recallThrough(*codec, space, queries, candidates, truth, job) >=
        1 - missesOfStorage(state.config))
      return codec;
  }
  return nullptr;
}

double medianOffset(const RowCodec& codec, const RowStore& rows) {
  std::vector<double> offsets;
  for (const uint32_t row : Random(0).sample(33, rows.count()))
    offsets.push_back(codec.offsetOf(floatsOf(rows[row])));
  std::ranges::sort(offsets);
  return offsets[offsets.size() / 2];
}

// The error of a row grows with its distance from the centre, which was that of other rows.
bool suits(const State& state, const RowStore& rows) {
  constexpr double kFurthest = 3;
  return medianOffset(*state.rowCodec, rows) <= kFurthest * state.rowCodecOffset;
}

}  // namespace

bool isRowCodecDue(const State& state, size_t added) {
  return state.config.rowStorage() == Storage::kCompact && state.config.recall < 1 &&
         state.size() + added >= std::max<size_t>(kLeastMeasured, 2 * state.rowCodecChosenAt);
}

bool updateRowCodec(State& state, const RowStore& added, const Job& job) {
  if (!isRowCodecDue(state, added.count())) return false;
  State all = state;
  all.segments.push_back(
      makeSegment(IndexedVectors::flat(added, job), {0, added.count()}, nullptr));
  state.rowCodec = shortestCodec(all, job);
  if (state.rowCodec)
    state.rowCodecOffset = medianOffset(*state.rowCodec, {added.space(), sampleOf(all)});
  return std::exchange(state.rowCodecChosenAt, all.size()) == 0 && state.rowCodec;
}

RowStore inStoredForm(const State& state, const RowStore& rows, const Job& job) {
  if (state.config.rowStorage() == Storage::kFloat16) {
    return rows.encoded(std::make_shared<RowCodec>(state.config.dimensions, RowCodec::kHalf), job);
  }
  return state.rowCodec && suits(state, rows) ? rows.encoded(state.rowCodec, job) : rows;
}

}  // namespace nbnn
