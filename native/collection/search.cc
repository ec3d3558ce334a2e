#include "collection/search.h"

#include "query/search.h"

namespace nbnn {
namespace {

constexpr size_t kMostResults = size_t{1} << 28;

struct Visit {
  const IndexedVectors& vectors;
  size_t firstPosition;
  Scope scope;
};

// The k nearest of both, for each query.
Neighbours united(const Neighbours& first, const Neighbours& second, size_t k) {
  Neighbours both{{}, {}, first.counts, first.work};
  both.work += second.work;
  both.slots.reserve(first.slots.size());
  both.distances.reserve(first.slots.size());
  for (size_t query = 0, a = 0, b = 0; query < first.counts.size(); ++query) {
    const size_t endOfA = a + first.counts[query], endOfB = b + second.counts[query];
    both.counts[query] = std::min<size_t>(k, first.counts[query] + second.counts[query]);
    for (size_t i = 0; i < both.counts[query]; ++i) {
      const bool takesFirst =
          b == endOfB || (a < endOfA && std::pair(first.distances[a], first.slots[a]) <
                                            std::pair(second.distances[b], second.slots[b]));
      const Neighbours& source = takesFirst ? first : second;
      const size_t taken = takesFirst ? a++ : b++;
      both.slots.push_back(source.slots[taken]);
      both.distances.push_back(source.distances[taken]);
    }
    a = endOfA;
    b = endOfB;
  }
  return both;
}

// Each segment need only beat the results of those before it.
Neighbours searchSome(std::span<const Visit> visits, const Matrix& queries, Request request,
                      size_t batchSize, const Job& job, const uint32_t* ownSlots = nullptr) {
  std::vector<double> radii(queries.count(), request.radius);
  Neighbours best;
  for (const Visit& visit : visits) {
    const SearchPlan plan = planSearch(visit.vectors, visit.scope, request, batchSize);
    Scope scope = visit.scope;
    if (visit.firstPosition == 0) {
      scope.ownSlots = ownSlots;
      scope.firstGroups = request.firstGroups;
    }
    Neighbours found = searchVectors(visit.vectors, scope, plan, queries, request.k, radii, job);
    for (uint32_t& slot : found.slots) slot += visit.firstPosition;
    best = &visit == visits.data() ? std::move(found) : united(best, found, request.k);
    if (&visit == &visits.back() || best.slots.size() < request.k * queries.count()) continue;
    for (size_t query = 0; query < radii.size(); ++query)
      radii[query] = best.distances[(query + 1) * request.k - 1];
    request.radius = radii[0];
  }
  return best;
}

Bitmap liveAmong(const Segment& segment, const Selection& selection) {
  Bitmap slots = selection.bits();
  if (segment.removed) slots.subtract(*segment.removed);
  return slots;
}

}  // namespace

std::vector<SelectionPtr> select(const State& state, const Filter& filter) {
  const size_t count = state.segments.size();
  std::vector<SelectionPtr> selections(count);
  for (size_t i = 0; i < count && filter.where; ++i)
    selections[i] = state.segments[i].select(*filter.where);
  if (!filter.ids && !filter.positions) return selections;

  std::vector<std::vector<uint32_t>> listed(count);
  const auto admit = [&](const std::optional<Place>& place) {
    if (!place) return;
    const SelectionPtr& matching = selections[place->segment];
    if (!matching || matching->bits().has(place->slot))
      listed[place->segment].push_back(place->slot);
  };
  if (filter.ids) filter.ids->forEach([&](const Id& id) { admit(state.find(id)); });
  for (size_t i = 0; filter.positions && i < filter.positions->size(); ++i)
    admit(state.placeOf((*filter.positions)[i]));
  for (size_t i = 0; i < count; ++i) {
    std::vector<uint32_t>& slots = listed[i];
    if (slots.size() > state.segments[i].size() / 512) {
      Bitmap bits(state.segments[i].size());
      for (const uint32_t slot : slots) bits.add(slot);
      selections[i] = std::make_shared<Selection>(std::move(bits), false);
    } else {
      std::ranges::sort(slots);
      slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
      selections[i] = std::make_shared<Selection>(std::move(slots));
    }
  }
  return selections;
}

Neighbours search(const State& state, const Matrix& queries, Request request, const Filter& filter,
                  const Job& job, const uint32_t* ownSlots) {
  require(queries.stride() == state.config.space().rowBytes(), "the queries are of another index");
  request.k = std::min(request.k, state.size());
  if (request.checks == 0 && request.reach < 0) request.checks = state.config.checks;
  const std::vector<SelectionPtr> selections = filter.where || filter.ids || filter.positions
                                                   ? select(state, filter)
                                                   : std::vector<SelectionPtr>();
  std::vector<Visit> visits;
  for (size_t i = 0, position = 0; i < state.segments.size();
       position += state.segments[i++].size()) {
    const Segment& segment = state.segments[i];
    const Selection* selection = selections.empty() ? nullptr : selections[i].get();
    if (segment.live() == 0 || (selection != nullptr && selection->count() == 0)) continue;
    visits.push_back(
        {*segment.vectors, position, {segment.removed.get(), segment.removedCount, selection}});
  }
  if (visits.empty() || request.k == 0 || queries.count() == 0)
    return {{}, {}, std::vector<uint32_t>(queries.count()), {}};
  if (queries.count() == 1) return searchSome(visits, queries, request, 1, job.serial());

  const size_t grain = searchGrain(visits[0].vectors, queries.count(), request.k, job);
  std::vector<Neighbours> parts(divideUp(queries.count(), grain));
  std::atomic<size_t> results = 0;
  parallelRanges(job, queries.count(), grain, [&](size_t first, size_t end) {
    parts[first / grain] =
        searchSome(visits, queries.slice(first, end - first), request, queries.count(),
                   job.serial(), ownSlots ? ownSlots + first : nullptr);
    // Under a radius, nobody knows the number beforehand.
    if ((results += parts[first / grain].slots.size()) > kMostResults) {
      throw Error("LIMIT_EXCEEDED", "The radius gives more than " + std::to_string(kMostResults) +
                                        " results: split the batch");
    }
  });
  return joined(parts);
}

size_t countMatching(const State& state, const Where& where) {
  size_t count = 0;
  for (const Segment& segment : state.segments) {
    const SelectionPtr selection = segment.select(where);
    count += segment.removed ? liveAmong(segment, *selection).count() : selection->count();
  }
  return count;
}

std::vector<uint32_t> livePositions(const State& state, const Where* where) {
  std::vector<uint32_t> positions;
  size_t first = 0;
  for (const Segment& segment : state.segments) {
    const Bitmap slots =
        where != nullptr ? liveAmong(segment, *segment.select(*where)) : segment.liveSlots();
    slots.forEach([&](uint32_t slot) { positions.push_back(first + slot); });
    first += segment.size();
  }
  return positions;
}

}  // namespace nbnn
