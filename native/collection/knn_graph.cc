#include "collection/knn_graph.h"

#include <numeric>

#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kPilotQueries = 500;
// Below this, the pilot would take more time than it saves.
constexpr size_t kLeastForPilot = 20 * kPilotQueries;
// The rest of the misses that the recall allows is for the pilot's own error.
constexpr double kShareOfMisses = 0.7;
constexpr size_t kBisections = 5;
constexpr size_t kBytesPerThread = 16 << 20;
constexpr size_t kMostResults = size_t{1} << 28;

// `positions` are in the order of their segments.
Matrix rowsAt(const State& state, std::span<const uint32_t> positions, const Job& job) {
  Matrix rows;
  size_t first = 0;
  for (const Segment& segment : state.segments) {
    std::vector<uint32_t> slots;
    for (; !positions.empty() && positions[0] < first + segment.size();
         positions = positions.subspan(1)) {
      slots.push_back(positions[0] - first);
    }
    if (!slots.empty()) rows = rows.followedBy(segment.vectors->read(slots, job));
    first += segment.size();
  }
  return rows;
}

// A vector need not be among its own nearest: it may have copies, or the metric may be `ip`.
Neighbours othersNear(const State& state, std::span<const uint32_t> positions, Request request,
                      const Job& job) {
  const size_t k = request.k++;
  std::vector<uint32_t> ownSlots(positions.begin(), positions.end());
  std::ranges::replace_if(
      ownSlots, [&](uint32_t position) { return position >= state.segments[0].size(); }, kNoSlot);
  Neighbours found =
      search(state, rowsAt(state, positions, job), request, {}, job, ownSlots.data());
  size_t kept = 0;
  for (size_t query = 0, next = 0; query < positions.size(); ++query) {
    const size_t first = kept;
    for (const size_t end = next + found.counts[query]; next < end; ++next) {
      if (found.slots[next] == positions[query] || kept - first == k) continue;
      found.slots[kept] = found.slots[next];
      found.distances[kept++] = found.distances[next];
    }
    found.counts[query] = kept - first;
  }
  found.slots.resize(kept);
  found.distances.resize(kept);
  return found;
}

// The calibration allows for queries that are far harder than stored vectors. Here they are known,
// so a sample tells what reach is enough. Negative if only the calibrated effort is.
double leastReach(const State& state, std::span<const uint32_t> live, Request request,
                  const Job& job) {
  const Calibration& calibration = state.segments[0].vectors->calibrations.open;
  const double calibrated =
      std::max(calibration.few.reach, calibration.at(request.k + 1, false).reach);
  if (calibrated <= 0) return -1;
  std::vector<uint32_t> sample = Random(state.config.plan.seed).sample(kPilotQueries, live.size());
  for (uint32_t& position : sample) position = live[position];
  const Neighbours truth =
      othersNear(state, sample, {request.k, INFINITY, Effort::kEverything}, job);
  const double allowed =
      kShareOfMisses * (1 - state.config.recall) -
      (state.config.rowStorage() == Storage::kCompact ? missesOfStorage(state.config) : 0);
  double enough = -1, low = 0, high = calibrated;
  for (size_t step = 0; step < kBisections; ++step) {
    request.reach = (low + high) / 2;
    if (1 - recallOf(othersNear(state, sample, request, job), truth) <= allowed) {
      enough = high = request.reach;
    } else {
      low = request.reach;
    }
  }
  return enough;
}

std::vector<uint32_t> inOrderOfSearch(const State& state, std::vector<uint32_t> live) {
  const Segment& main = state.segments[0];
  std::ranges::remove_copy_if(main.vectors->structure->slotsByPlace(), live.begin(),
                              [&](uint32_t slot) { return main.isRemoved(slot); });
  return live;
}

// `found` has a list for each of `positions`.
Neighbours inOrderOfPositions(const State& state, Neighbours found,
                              std::span<const uint32_t> positions) {
  if (std::ranges::is_sorted(positions)) return found;
  std::vector<size_t> starts(state.positions() + 1);
  for (size_t i = 0; i < positions.size(); ++i) starts[positions[i] + 1] = found.counts[i];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Neighbours sorted{std::vector<uint32_t>(found.slots.size()),
                    std::vector<double>(found.slots.size()),
                    {},
                    found.work};
  for (size_t i = 0, next = 0; i < positions.size(); next += found.counts[i++]) {
    const size_t start = starts[positions[i]];
    std::copy_n(found.slots.data() + next, found.counts[i], sorted.slots.data() + start);
    std::copy_n(found.distances.data() + next, found.counts[i], sorted.distances.data() + start);
  }
  for (const uint32_t position : livePositions(state, nullptr))
    sorted.counts.push_back(starts[position + 1] - starts[position]);
  return sorted;
}

}  // namespace

Neighbours knnGraph(const State& state, Request request, const Job& job) {
  const std::vector<uint32_t> live = livePositions(state, nullptr);
  if (live.empty() || request.k == 0) return {{}, {}, std::vector<uint32_t>(live.size()), {}};
  const bool choosesEffort = request.checks == 0 && request.reach < 0 && state.config.checks == 0;
  if (choosesEffort && request.radius == INFINITY && live.size() >= kLeastForPilot)
    request.reach = leastReach(state, live, request, job);

  const size_t step =
      job.threads * divideUp(kBytesPerThread, state.config.space().rowBytes() + 256);
  const std::vector<uint32_t> order = inOrderOfSearch(state, live);
  std::vector<Neighbours> parts;
  for (size_t first = 0, results = 0; first < live.size(); first += step) {
    const auto some = std::span(order).subspan(first, std::min(step, live.size() - first));
    parts.push_back(othersNear(state, some, request, job));
    if ((results += parts.back().slots.size()) > kMostResults) {
      throw Error("LIMIT_EXCEEDED", "The graph has more than " + std::to_string(kMostResults) +
                                        " links: lower k or the radius");
    }
  }
  return inOrderOfPositions(state, joined(parts), order);
}

}  // namespace nbnn
