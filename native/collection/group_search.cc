#include "collection/group_search.h"

#include <set>

namespace nbnn {
namespace {

// Costs are in comparisons of two values in a scan of groups, which runs at the processor's peak.
// A structure waits for memory, and so does reading a row.
constexpr double kCostInStructure = 6;
constexpr double kCostOfRow = 300;
// What else a pair of vectors costs, as so many more dimensions.
constexpr double kOverhead = 24;
// Searches may take this share of the cost of a scan, which may have to follow them.
constexpr double kAffordable = 0.5;
constexpr double kCostOfTask = 1e8;
// Each of many varied queries may miss neighbours, since the others will find the same groups. Such
// a search takes a share of the calibrated reach, at about a share of the cost.
constexpr size_t kLeastVaried = 8;
constexpr double kLightReach = 0.3, kLightCost = 0.1;
constexpr double kLeastLarge = 32;  // vectors in a group
constexpr size_t kLeastKept = 10;
constexpr size_t kMostInTable = size_t{1} << 24;

double costOfVector(const State& state, size_t queries) {
  return (state.config.dimensions + kOverhead) *
         static_cast<double>(roundUp(queries, QueryLanes::kPadding));
}

size_t sizeOf(std::span<const Stretch> members) {
  size_t size = 0;
  for (const Stretch& stretch : members) size += stretch.end - stretch.first;
  return size;
}

// As many different neighbours as kLeastVaried queries with none in common would have.
bool areVaried(const Neighbours& found) {
  constexpr size_t kCompared = 4;
  std::set<uint32_t> different;
  for (size_t query = 0, first = 0; query < found.counts.size(); first += found.counts[query++]) {
    const auto row = found.slots.begin() + first;
    different.insert(row, row + std::min<size_t>(kCompared, found.counts[query]));
    if (different.size() >= kCompared * kLeastVaried) return true;
  }
  return false;
}

}  // namespace

GroupSearch::GroupSearch(StatePtr state, Matrix queries, std::string_view key, Request request,
                         Filter filter)
    : state_(std::move(state)),
      queries_(std::move(queries)),
      request_(request),
      filter_(std::move(filter)),
      grouping_(*state_, key, filter_),
      chamfer_(*state_, queries_) {
  require(queries_.stride() == state_->config.space().rowBytes(),
          "the queries are of another index");
  if (request_.checks == 0 && request_.reach < 0) request_.checks = state_->config.checks;
  if (state_->size() > 0 && !grouping_.hasAny()) {
    throw Error("INVALID_ARGUMENT", "No vector has the metadata key '" + std::string(key) +
                                        "', so there are no groups: add the vectors with metadata "
                                        "that has it, or give another key as `by`");
  }
}

bool GroupSearch::isExact() const {
  return request_.checks == Effort::kEverything ||
         (request_.checks == 0 && request_.reach < 0 && state_->config.recall == 1);
}

double GroupSearch::costOfScan() const {
  size_t admitted = 0;
  for (size_t i = 0; i < state_->segments.size(); ++i) admitted += grouping_.admitted(i);
  return static_cast<double>(admitted) * costOfVector(*state_, queries_.count());
}

Request GroupSearch::requestFor(size_t width, bool isLight) const {
  Request request{width, INFINITY, request_.checks, request_.reach};
  if (isLight && request.checks == 0 && request.reach < 0 && !state_->segments.empty())
    request.reach = kLightReach * state_->segments[0].vectors->calibrations.open.few.reach;
  return request;
}

double GroupSearch::costOfSearch(const Request& request) const {
  double records = kCostOfRow * static_cast<double>(request.k);
  for (size_t i = 0; i < state_->segments.size(); ++i) {
    const IndexedVectors& vectors = *state_->segments[i].vectors;
    const auto admitted = static_cast<double>(grouping_.admitted(i));
    const Calibration::Point point =
        vectors.calibrations.open.at(std::min(request.k, request.assured), false);
    double examined = point.reach < 0 ? INFINITY : point.cost;
    if (request.reach >= 0)
      examined = kLightCost * std::max(point.cost, vectors.calibrations.open.few.cost);
    if (request.checks > 0)
      examined = static_cast<double>(request.checks) * vectors.structure->examineCost();
    if (vectors.plan.type == 0 || admitted == 0) {
      records += admitted;
    } else {
      const double passed = static_cast<double>(vectors.size()) / admitted;
      records += std::min(admitted, kCostInStructure * examined * passed);
    }
  }
  return records * (state_->config.dimensions + kOverhead) * static_cast<double>(queries_.count());
}

size_t GroupSearch::groupsPerTask() const {
  const double each = std::max(1.0, grouping_.meanSize()) * costOfVector(*state_, queries_.count());
  return 1 + static_cast<size_t>(kCostOfTask / each);
}

uint32_t GroupSearch::numberAt(size_t position) {
  const std::optional<Group> group = grouping_.groupAt(position);
  if (!group) return 0;
  const auto [entry, isNew] = numbers_.try_emplace(group->key(), numbered_.size());
  if (isNew) numbered_.push_back(*group);
  return entry->second;
}

std::optional<GroupSearch::Table> GroupSearch::neighbours(size_t width, const Job& job) {
  const size_t cells = width * queries_.count();
  const bool isLight = areQueriesVaried_ && queries_.count() >= kLeastVaried;
  const Request request = requestFor(width, isLight);
  spent_ += costOfSearch(request);
  if (isExact() || cells > kMostInTable || spent_ > kAffordable * costOfScan()) return std::nullopt;
  const Neighbours found = search(*state_, queries_, request, filter_, job);
  work_ += found.work;
  areQueriesVaried_ = areVaried(found);
  if (!areQueriesVaried_ && request != requestFor(width, false)) return neighbours(width, job);
  mostKept_ = std::max(request_.k, kLeastKept);
  radius_ = INFINITY;
  Table table{std::vector<double>(cells, INFINITY), std::vector<uint32_t>(cells), 0,
              grouping_.meanSize()};
  for (size_t query = 0, next = 0; query < queries_.count(); ++query) {
    for (size_t i = 0; i < found.counts[query]; ++i, ++next) {
      table.distances[query * width + i] = found.distances[next];
      table.groups[query * width + i] = numberAt(found.slots[next]);
    }
  }
  table.groupCount = numbered_.size();
  return table;
}

double GroupSearch::limit() const {
  return results_.size() < mostKept_ ? radius_ : results_.back().distance;
}

std::span<const GroupSearch::Result> GroupSearch::results() const {
  const auto end = std::ranges::upper_bound(results_, request_.radius, {}, &Result::distance);
  return kept().first(std::min<size_t>(request_.k, end - results_.begin()));
}

void GroupSearch::measureExactly(std::span<Result> candidates, const Job& job) {
  std::atomic<size_t> rowsRead = 0;
  parallelRanges(job, candidates.size(), divideUp(groupsPerTask(), 4),
                 [&](size_t first, size_t end) {
                   std::vector<Stretch> members;
                   for (Result& candidate : candidates.subspan(first, end - first)) {
                     grouping_.listMembers(candidate.group, members);
                     const Chamfer::Measured measured = chamfer_.exact(members, job);
                     candidate.distance = measured.distance;
                     candidate.nearest = measured.nearest;
                     rowsRead += measured.rowsRead;
                   }
                 });
  work_.reranked += rowsRead;
  const auto before = static_cast<ptrdiff_t>(results_.size());
  std::ranges::copy_if(candidates, std::back_inserter(results_), [&](const Result& candidate) {
    return candidate.nearest != kNoSlot && candidate.distance <= radius_;
  });
  std::sort(results_.begin() + before, results_.end());
  std::inplace_merge(results_.begin(), results_.begin() + before, results_.end());
  results_.resize(std::min(results_.size(), mostKept_));
}

// Groups are measured exactly in the order of their bounds, until no other can be a result.
void GroupSearch::measureGroups(std::span<const Group> groups, const Job& job) {
  if (mostKept_ == 0 || groups.empty()) return;
  std::vector<Result> candidates(groups.size());
  std::atomic<size_t> examined = 0;
  const bool takesAll = results_.size() + groups.size() <= mostKept_ && limit() == INFINITY;
  parallelRanges(job, groups.size(), groupsPerTask(), [&](size_t first, size_t end) {
    std::vector<Stretch> members, next;
    size_t vectors = 0;
    grouping_.listMembers(groups[first], next);
    for (size_t i = first; i < end; ++i) {
      members.swap(next);
      if (i + 1 < end) grouping_.listMembers(groups[i + 1], next);
      chamfer_.prefetch(next);
      candidates[i] = {takesAll ? -INFINITY : chamfer_.lowerBound(members, job), 0, groups[i],
                       static_cast<uint32_t>(turns_ + i)};
      vectors += sizeOf(members);
    }
    examined += vectors * queries_.count();
  });
  turns_ += groups.size();
  work_.examined += examined;

  const auto isFurther = [](const Result& a, const Result& b) { return b < a; };
  std::ranges::make_heap(candidates, isFurther);
  for (auto end = candidates.end();;) {
    const auto last = end;
    const size_t wanted = std::max(mostKept_ - results_.size(), 1 + mostKept_ / 8);
    while (end != candidates.begin() && static_cast<size_t>(last - end) < wanted &&
           candidates[0].distance <= limit()) {
      std::pop_heap(candidates.begin(), end--, isFurther);
    }
    if (end == last) return;
    measureExactly({end, last}, job);
  }
}

void GroupSearch::measure(std::span<const uint32_t> numbers, const Job& job) {
  std::vector<Group> groups;
  for (const uint32_t number : numbers) {
    require(number > 0 && number < numbered_.size(), "there is no such group");
    if (!measured_.has(number)) groups.push_back(numbered_[number]);
    measured_.add(number);
  }
  measureGroups(groups, job);
}

void GroupSearch::scan(const Job& job) {
  std::vector<Group> groups = grouping_.all();
  if (turns_ > 0) {
    std::erase_if(groups, [&](Group group) {
      const auto entry = numbers_.find(group.key());
      return entry != numbers_.end() && measured_.has(entry->second);
    });
  }
  measureGroups(groups, job);
  if (std::ranges::any_of(state_->segments, [](const Segment& own) { return !own.isFlat(); }))
    work_.scans += queries_.count();
}

// The first `k` groups to turn up, each with the vector by which it did.
std::vector<GroupSearch::Result> GroupSearch::firstGroups(const Neighbours& found, size_t k) {
  std::vector<Result> firsts;
  firsts.reserve(std::min(k, found.slots.size()));
  Bitmap seen;
  for (size_t i = 0; i < found.slots.size() && firsts.size() < k; ++i) {
    const uint32_t number = numberAt(found.slots[i]);
    if (number > 0 && !seen.has(number))
      firsts.push_back({found.distances[i], found.slots[i], numbered_[number], 0});
    seen.add(number);
  }
  return firsts;
}

// A structure may miss a group's nearest vector, so the other members are looked at too.
bool GroupSearch::confirm(std::vector<Result> firsts, double budget, const Job& job) {
  std::vector<Chamfer::Known> known(firsts.size());
  std::vector<Chamfer::Members> unsure;
  std::vector<Stretch> members;
  unsure.reserve(firsts.size());
  size_t count = 0;
  for (size_t i = 0; i < firsts.size() && !isExact(); ++i) {
    known[i] = {firsts[i].distance, firsts[i].nearest};
    grouping_.listMembers(firsts[i].group, members);
    if (sizeOf(members) == 1) continue;
    for (const Stretch& stretch : members) {
      if (state_->segments[stretch.segment].isFlat()) continue;
      unsure.push_back({stretch, &known[i]});
      count += stretch.end - stretch.first;
    }
  }
  if (spent_ + static_cast<double>(count) * costOfVector(*state_, 1) > budget) return false;
  if (count > 0) {
    work_.examined += count;
    work_.reranked += chamfer_.lower(unsure, job);
    for (size_t i = 0; i < firsts.size(); ++i) {
      firsts[i].distance = known[i].distance;
      firsts[i].nearest = known[i].nearest;
    }
    std::sort(firsts.begin(), firsts.end());
  }
  results_ = std::move(firsts);
  return true;
}

bool GroupSearch::searchOne(double budget, const Job& job) {
  const size_t k = std::min(request_.k, state_->size());
  Request request{k, request_.radius, request_.checks, request_.reach};
  FirstGroups wanted{k, [&](uint32_t slot) {
                       const std::optional<Group> group = grouping_.groupAt(slot);
                       return group ? group->key() + 1 : 0;
                     }};
  // Some of the neighbours will share a group, and the next few come almost free.
  if (grouping_.meanSize() > 1.1) {
    request.k += grouping_.meanSize() > kLeastLarge ? 2 * k : divideUp(4 * k, 5);
    if (request.radius == INFINITY && !isExact()) {
      request.assured = k;
      request.firstGroups = &wanted;
    }
  }
  for (;;) {
    spent_ += costOfSearch(request);
    if (spent_ > budget) return false;
    const Neighbours found = search(*state_, queries_, request, filter_, job);
    work_ += found.work;
    std::vector<Result> firsts = firstGroups(found, k);
    const bool isShort = request.assured > request.k &&
                         (found.slots.size() < request.k || request.k >= state_->size());
    if (firsts.size() == k || (isShort && request.radius != INFINITY))
      return confirm(std::move(firsts), budget, job);
    // A few groups fill the query's surroundings.
    if (request.firstGroups && !std::exchange(wanted.steers, true)) continue;
    request.k = divideUp(3 * request.k * k, 2 * std::max(firsts.size(), divideUp(k, 8)));
    request.assured = SIZE_MAX;
    request.firstGroups = nullptr;
    if (isShort || spent_ + costOfSearch(request) > kAffordable * costOfScan()) break;
  }
  if (spent_ + costOfScan() > budget) return false;
  scan(job);
  return true;
}

}  // namespace nbnn
