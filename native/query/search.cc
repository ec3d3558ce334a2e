// A search collects candidates by their records, and then ranks them by their rows. A query whose
// shortlist may have lost a neighbour is searched again.
#include "query/search.h"

#include <optional>

#include "index/blocks.h"
#include "query/rerank.h"

namespace nbnn {
namespace {

// A search with no bound on its list may bring in every stored vector.
constexpr size_t kUnboundedTogether = 48;
// The loose bound of a projection would bring in far more than lie within a radius.
constexpr size_t kLongestProjectedList = 2048;

// A query whose results wait for a second search, its own or that of an earlier query.
struct Held {
  size_t index;
  std::optional<Rank> retryLimit;
  std::vector<Neighbour> best;
};

class SegmentSearch {
 public:
  SegmentSearch(const IndexedVectors& vectors, const Scope& scope, const SearchPlan& plan,
                const Matrix& queries, size_t k, std::span<const double> radii, const Job& job)
      : vectors_(vectors),
        scope_(scope),
        plan_(plan),
        queries_(queries),
        isByGroup_(scope.firstGroups && scope.firstGroups->steers && !plan.exact),
        k_(std::min(isByGroup_ ? scope.firstGroups->count : k, vectors.size())),
        radii_(radii),
        job_(job),
        scan_(vectors.quantizer.codeSpace(), vectors.size(), {scope.removed}),
        reranker_(vectors, k_, plan.exact) {
    scan_.isOneOff = plan.isOneOff;
  }

  Neighbours run() {
    if (plan_.exact && plan_.path == SearchPlan::Path::kScan && unprojected() != nullptr)
      return scanUnprojected(queries_, radii_);
    result_.counts.resize(queries_.count());
    if (radii_[0] == INFINITY) {
      result_.slots.reserve(k_ * queries_.count());
      result_.distances.reserve(k_ * queries_.count());
    }
    if (plan_.path == SearchPlan::Path::kRowsAlone) {
      runOnRows();
    } else if (scan_.lossless) {
      runLossless();
    } else {
      runLossy();
    }
    result_.work.reranked += reranker_.measured();
    return std::move(result_);
  }

 private:
  size_t capacity() const {
    const size_t wanted = std::clamp(plan_.effort.wanted, k_, vectors_.size());
    if (scan_.lossless) return wanted;
    if (vectors_.quantizer.isProjected() && plan_.effort.bounded && wanted > kLongestProjectedList)
      return kLongestProjectedList;
    // The spare places make a second search rare. Beside a scan they cost little.
    size_t spare =
        vectors_.quantizer.isProjected()
            ? (10 + k_ / 4) * (std::max<size_t>(16, vectors_.quantizer.shortlisted()) - 8) / 8
            : 4;
    if (plan_.path == SearchPlan::Path::kScan)
      spare = std::max(spare, std::clamp<size_t>(vectors_.size() / 1024, 14, 100) + k_ / 2);
    return roundUp(wanted + k_ / 4 + spare, Shortlist::kKeysPerLine);
  }

  Effort firstEffort() const {
    Effort effort = plan_.effort;
    effort.wanted = std::min(effort.wanted, capacity());
    return effort;
  }

  Scan selectingScan() const {
    Scan scan = scan_;
    if (scope_.selection) scan.hidden.admitted = &scope_.selection->bits();
    return scan;
  }

  void setUp(Collector& collector, size_t query) const {
    if (scope_.ownSlots) collector.ownSlot = scope_.ownSlots[query];
    if (isByGroup_) collector.list.keepOneOfEach(scope_.firstGroups->groupOf);
  }

  void scanAll(std::span<Collector* const> collectors) {
    if (vectors_.plan.type != 0) result_.work.scans += collectors.size();
    const Selection* selection = scope_.selection;
    const bool isDone = selection != nullptr &&
                        selection->scan(vectors_, scan_, collectors, plan_.scansSelection, job_);
    result_.work.examined += isDone ? selection->count() * collectors.size()
                                    : vectors_.structure->search(selectingScan(), collectors,
                                                                 {Effort::kEverything}, job_);
  }

  template <typename LimitOf>
  void collect(std::span<Collector* const> collectors, const Effort& effort, LimitOf limitOf) {
    if (collectors.empty()) return;
    if (plan_.path == SearchPlan::Path::kScan) return scanAll(collectors);
    // A second search does not try the structure again where the first gave up on it.
    std::vector<Collector*> hopeful;
    const bool areAllHopeful = std::ranges::none_of(collectors, &Collector::abandoned);
    if (!areAllHopeful)
      std::ranges::remove_copy_if(collectors, std::back_inserter(hopeful), &Collector::abandoned);
    result_.work.examined += vectors_.structure->search(
        selectingScan(), areAllHopeful ? collectors : hopeful, effort, job_);
    std::vector<Collector*> abandoned;
    for (size_t i = 0; i < collectors.size(); ++i) {
      if (!collectors[i]->abandoned) continue;
      // What it found still bounds the scan, unless a selection's copies round otherwise.
      Shortlist& list = collectors[i]->list;
      list.restart(scope_.selection ? limitOf(i) : std::min(limitOf(i), list.limit()));
      abandoned.push_back(collectors[i]);
    }
    if (!abandoned.empty()) scanAll(abandoned);
  }

  void runOnRows() {
    for (size_t i = 0; i < queries_.count(); ++i) {
      reranker_.start(queries_[i], {}, radii_[i]);
      reranker_.measure(scope_.selection->slots(), scan_.hidden);
      emit(i, reranker_.finish());
    }
  }

  void runLossless() {
    const auto limitOf = [&](size_t i) { return rankOf(true, radii_[i]); };
    Collectors collectors(queries_.count(), capacity());
    for (size_t i = 0; i < queries_.count(); ++i) {
      collectors.start(i, scanKernels().prepare(scan_, queries_[i]), limitOf(i));
      setUp(collectors[i], i);
    }
    collect(collectors.all(), firstEffort(), limitOf);
    for (size_t i = 0; i < queries_.count(); ++i) {
      const std::span<const Key> keys = collectors[i].list.keys();
      result_.counts[i] = std::min(k_, keys.size());
      for (const Key key : keys.first(result_.counts[i])) {
        result_.slots.push_back(slotIn(key));
        result_.distances.push_back(rankIn(key));
      }
    }
  }

  void runLossy() {
    const Quantizer& quantizer = vectors_.quantizer;
    const size_t count = queries_.count();
    encodings_.resize(count);
    const Matrix records = quantizer.encodeQueries(queries_, encodings_);
    const auto limitOf = [&](size_t i) {
      reranker_.start(queries_[i], encodings_[i], radii_[i]);
      return reranker_.limit();
    };
    Collectors collectors(count, capacity());
    std::vector<Collector*> searched;
    std::vector<uint32_t> strangers;
    for (size_t i = 0; i < count; ++i) {
      Query query = scanKernels().prepare(scan_, records[i]);
      if (scan_.normWeight == 0) query.norm = quantizer.innerProductShift(encodings_[i]);
      Collector& collector = collectors.start(i, query, limitOf(i));
      setUp(collector, i);
      if (quantizer.losesMostOf(encodings_[i]) && unprojected() != nullptr) {
        strangers.push_back(i);
      } else {
        searched.push_back(&collector);
      }
    }
    collect(searched, firstEffort(),
            [&](size_t i) { return limitOf(searched[i] - &collectors[0]); });
    if (scope_.firstGroups && strangers.empty() && rerankFirstGroups(collectors[0].list)) return;
    const std::vector<std::vector<Neighbour>> ofStrangers = searchUnprojected(strangers);

    std::vector<Held> held;
    size_t stranger = 0;
    for (size_t i = 0; i < count; ++i) {
      job_.throwIfCancelled();
      const bool isStranger = stranger < strangers.size() && strangers[stranger] == i;
      const bool isSure = isStranger || rerank(i, collectors[i].list,
                                               i + 1 < count ? &collectors[i + 1].list : nullptr);
      const std::span<const Neighbour> best =
          isStranger ? ofStrangers[stranger++] : reranker_.finish();
      if (isSure && held.empty()) {
        emit(i, best);
        continue;
      }
      held.push_back({i,
                      isSure ? std::nullopt : std::optional(reranker_.limit()),
                      {best.begin(), best.end()}});
    }
    if (held.empty()) return;
    if (hasShortSecondList()) searchAgain(collectors, held, Shortlist::kLongestSorted, SIZE_MAX);
    searchAgain(collectors, held, kMaxSlots, kUnboundedTogether);
    for (const Held& query : held) emit(query.index, query.best);
  }

  // Reads one row for each group of a lone query's list, if it has enough groups to choose from.
  bool rerankFirstGroups(Shortlist& list) {
    const size_t count = scope_.firstGroups->count;
    if (plan_.exact || !list.isPlain() || !vectors_.quantizer.outliers().empty()) return false;
    alignas(kCacheLine) Key keys[Shortlist::kLongestSorted];
    uint64_t groups[Shortlist::kLongestSorted + 1];
    groups[0] = 0;
    Shortlist firsts;
    firsts.start(list.capacity(), kNoLimit, keys);
    size_t found = 0;
    for (const Key key : list.keys()) {
      if (found == 2 * count) break;
      const uint64_t group = scope_.firstGroups->groupOf(slotIn(key));
      if (std::count(groups, groups + found + 1, group) > 0) continue;
      keys[found++] = key;
      groups[found] = group;
    }
    if (found <= count) return false;
    Reranker reranker(vectors_, count, false);
    reranker.start(queries_[0], encodings_[0], radii_[0]);
    reranker.rerank(firsts, {});
    result_.work.reranked += reranker.measured();
    emit(0, reranker.finish());
    return true;
  }

  const IndexedVectors* unprojected() const {
    return plan_.scansSelection ? nullptr : vectors_.unprojected(job_);
  }

  Neighbours scanUnprojected(const Matrix& queries, std::span<const double> radii) const {
    const IndexedVectors& flat = *unprojected();
    Neighbours found =
        searchVectors(flat, scope_, planEffort(flat, k_, {}), queries, k_, radii, job_);
    found.work.scans = queries.count();
    return found;
  }

  std::vector<std::vector<Neighbour>> searchUnprojected(std::span<const uint32_t> chosen) {
    if (chosen.empty()) return {};
    std::vector<double> radii;
    for (const uint32_t query : chosen) radii.push_back(radii_[query]);
    const Neighbours found = scanUnprojected(queries_.gather(chosen, job_), radii);
    result_.work += found.work;
    std::vector<std::vector<Neighbour>> lists(chosen.size());
    for (size_t i = 0, next = 0; i < lists.size(); ++i) {
      for (; lists[i].size() < found.counts[i]; ++next)
        lists[i].emplace_back(found.distances[next], found.slots[next]);
    }
    return lists;
  }

  bool rerank(size_t query, Shortlist& list, Shortlist* next = nullptr) {
    reranker_.start(queries_[query], encodings_[query], radii_[query]);
    const std::span<const uint32_t> outliers = vectors_.quantizer.outliers();
    if (!outliers.empty()) reranker_.measure(outliers, selectingScan().hidden);
    return reranker_.rerank(
        list, next != nullptr && next->sorted() != nullptr ? next->keys() : std::span<const Key>());
  }

  // Collects the first `capacity` records that could beat the worst result so far. In a crowd there
  // may be very many. Queries that are searched `together` share their memory traffic.
  void searchAgain(Collectors& first, std::vector<Held>& held, size_t capacity, size_t together) {
    std::vector<Held*> doubts;
    for (Held& query : held) {
      // One that has come to a scan gets only one more.
      if (query.retryLimit && (capacity == kMaxSlots || !first[query.index].abandoned))
        doubts.push_back(&query);
      if (doubts.size() < together && (doubts.empty() || &query != &held.back())) continue;
      settle(first, doubts, capacity);
      doubts.clear();
    }
  }

  void settle(Collectors& first, std::span<Held* const> doubts, size_t capacity) {
    const auto limitOf = [&](size_t i) { return doubts[i]->retryLimit.value_or(kNoLimit); };
    Collectors again(doubts.size(), capacity);
    for (size_t i = 0; i < doubts.size(); ++i) {
      const Collector& before = first[doubts[i]->index];
      again.start(i, before.query, limitOf(i)).abandoned = before.abandoned;
      setUp(again[i], doubts[i]->index);
    }
    Effort effort = plan_.effort;
    effort.wanted = capacity;
    effort.bounded = true;
    collect(again.all(), effort, limitOf);

    for (size_t i = 0; i < doubts.size(); ++i) {
      job_.throwIfCancelled();
      const bool isSure = rerank(doubts[i]->index, again[i].list);
      doubts[i]->retryLimit =
          isSure ? std::nullopt : std::optional(std::min(limitOf(i), reranker_.limit()));
      first[doubts[i]->index].abandoned = again[i].abandoned;
      const std::span<const Neighbour> found = reranker_.finish();
      std::vector<Neighbour> both;
      std::ranges::set_union(doubts[i]->best, found, std::back_inserter(both));
      both.resize(std::min(k_, both.size()));
      doubts[i]->best = std::move(both);
    }
  }

  // A second scan would cost more than a long list does.
  bool hasShortSecondList() const {
    return 3 * capacity() <= Shortlist::kLongestSorted &&
           plan_.path == SearchPlan::Path::kStructure;
  }

  void emit(size_t query, std::span<const Neighbour> best) {
    result_.counts[query] = best.size();
    for (const auto& [distance, slot] : best) {
      result_.slots.push_back(slot);
      result_.distances.push_back(distance);
    }
  }

  const IndexedVectors& vectors_;
  const Scope& scope_;
  const SearchPlan& plan_;
  const Matrix& queries_;
  bool isByGroup_;
  size_t k_;
  std::span<const double> radii_;
  const Job& job_;
  Scan scan_;
  Reranker reranker_;
  std::vector<Encoding> encodings_;
  Neighbours result_;
};

}  // namespace

Neighbours searchVectors(const IndexedVectors& vectors, const Scope& scope, const SearchPlan& plan,
                         const Matrix& queries, size_t k, std::span<const double> radii,
                         const Job& job) {
  return SegmentSearch(vectors, scope, plan, queries, k, radii, job).run();
}

size_t searchGrain(const IndexedVectors& vectors, size_t queries, size_t k, const Job& job) {
  const size_t keys = std::min(k, vectors.size()) + (vectors.space().lossless() ? 0 : k / 4 + 6);
  return batchGrain(queries, vectors.quantizer.codeSpace().recordBytes() + 2 * keys * sizeof(Key),
                    vectors.bytes(), job);
}

}  // namespace nbnn
