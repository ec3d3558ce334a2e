#include "index/graph/walk.h"

#include "index/nibbles.h"

namespace nbnn {
namespace {

constexpr size_t kEntriesTaken = 8;
// For restarts: how many entries are candidates, and the share that makes one promising. Both grow
// with the margin.
constexpr double kLeastCandidates = 24, kCandidatesPerMargin = 240;
constexpr size_t kMostCandidates = 128;
constexpr double kLeastShare = 0.72, kMostShare = 0.84, kShareForSample = 0.05;
// A query is strange if its results are so many times as far from it as from their links.
constexpr double kStrangeFrom = 1.15;
// The share of the margin that a walk keeps where hidden nodes guide it.
constexpr double kMarginAmongGuides = 0.125;
constexpr size_t kLeastGuides = 10;
constexpr size_t kChecksPerGuide = 4;
// At most so many new records are expected of each node that a walk has yet to follow.
constexpr size_t kChecksPerNode = 8;

// The job is looked at after so many.
constexpr size_t kMostChecksAtOnce = 16384;

Trail& trailOfThread() {
  thread_local Trail trail;
  return trail;
}

}  // namespace

Walker::Walker(const Space& space, const GraphNodes& nodes, const EntryPoints& entries,
               const Scan& scan, const Effort& effort, const Job& job)
    : space_(space),
      nodes_(nodes),
      entries_(entries),
      scan_(scan),
      effort_(effort),
      job_(job),
      trail_(trailOfThread()) {
  if (trail_.seen.size() <= nodes.count() / 64) trail_.seen.resize(nodes.count() / 64 + 1);
}

Walker::~Walker() { forgetSeen(); }

void Walker::forgetSeen() {
  uint64_t* seen = trail_.seen.data();
  for (const uint32_t node : std::span(trail_.nodes).first(trail_.count)) seen[node / 64] = 0;
  seen[nodes_.count() / 64] = 0;
  trail_.count = trail_.measured = 0;
  trail_.frontier.clear();
}

void Walker::enter(Walk& walk, uint32_t firstNode) {
  forgetSeen();
  trail_.seen[nodes_.count() / 64] = uint64_t{1} << (nodes_.count() % 64);
  firstEntries_ = {};
  if (firstNode != kNoSlot) return walkKernels().meet(walk, {&firstNode, 1});
  Collector nearest{walk.query, {}};
  nearest.list.start(effort_.margin > 0 ? kEntriesKept : kEntriesTaken, kNoLimit, entryKeys_);
  entries_.rankSome(scan_, nearest, job_);
  firstEntries_ = nearest.list.keys();

  uint32_t entries[kEntriesTaken];
  const auto taken = firstEntries_.first(std::min(kEntriesTaken, firstEntries_.size()));
  walkKernels().meet(walk, {entries, std::ranges::transform(taken, entries, slotIn).out});
}

void Walker::measureFrom(uint32_t node, std::span<const uint8_t* const> records,
                         Rank* ranks) const {
  Scan geometric = scan_;
  geometric.normWeight = 1;
  thread_local std::vector<uint32_t> quads;
  quads.assign(scan_.recordBytes / sizeof(uint32_t), 0);
  auto* record = reinterpret_cast<uint8_t*>(quads.data());
  unpackRecord(space_, nodes_.records[node], record);
  scanKernels().measure(geometric, scanKernels().prepare(geometric, record), records, ranks);
}

// An entry hints at other neighbours if its squared distance to the query is below `share` of that
// to the best result. Under `ip` there is no such hint, so the nearest are taken.
std::vector<Key> Walker::promising(Walk& walk, std::span<const Key> entries, double share) const {
  if (scan_.normWeight == 0) return {entries.begin(), entries.begin() + entries.size() / 3};
  const uint8_t* records[kMostCandidates];
  for (size_t i = 0; i < entries.size(); ++i) {
    nodes_.records.prefetch(slotIn(entries[i]));
    records[i] = nodes_.records[slotIn(entries[i])];
  }
  Rank fromBest[kMostCandidates];
  measureFrom(slotIn(walk.found.keys()[0]), {records, entries.size()}, fromBest);
  std::vector<Key> chosen;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (estimateOf(scan_.lossless, rankIn(entries[i])) <
        share * estimateOf(scan_.lossless, fromBest[i]))
      chosen.push_back(entries[i]);
  }
  return chosen;
}

// A query's neighbours may lie in several places, with no short way from one to the next. A greedy
// walk from each promising entry finds those. Most usual queries have none, as their first entries
// show.
void Walker::restart(Walk& walk, bool isStrange) {
  const double share = std::min(kMostShare, kLeastShare + effort_.margin);
  if (!isStrange && promising(walk, firstEntries_, share + kShareForSample).empty()) return;
  const auto count = static_cast<size_t>(kLeastCandidates + kCandidatesPerMargin * effort_.margin);
  alignas(kCacheLine) Key keys[kMostCandidates];
  Collector candidates{walk.query, {}};
  candidates.list.start(std::min(count, kMostCandidates), kNoLimit, keys);
  entries_.rankAll(scan_, candidates, job_);

  alignas(kCacheLine) Key nearestKeys[Shortlist::kKeysPerLine];
  const Effort greedy{.wanted = 2, .withoutHidden = effort_.withoutHidden};
  Scan unfiltered = scan_;
  if (!effort_.withoutHidden) unfiltered.hidden = {};
  const size_t first = trail_.count;
  for (const Key entry : promising(walk, candidates.list.keys(), share)) {
    if (trail_.count > effort_.budget) break;
    Shortlist nearest;
    nearest.start(greedy.wanted, kNoLimit, nearestKeys);
    Walk descent{nodes_, unfiltered, greedy, trail_, walk.query, nearest};
    trail_.frontier.clear();
    trail_.frontier.push(entry);
    walkKernels().follow(descent, trail_.count + kMostChecksAtOnce);
  }
  if (trail_.count == first) return;
  trail_.frontier.clear();
  walkKernels().adopt(walk, first);
  follow(walk);
}

// How far apart stored vectors lie around a node, by its links.
double Walker::linkLength(uint32_t node) const {
  const uint8_t* records[kMaxDegree];
  size_t count = 0;
  for (const uint32_t link : nodes_.linksOf(node)) {
    if (link < nodes_.count()) records[count++] = nodes_.records[link];
  }
  if (count == 0) return 0;
  Rank ranks[kMaxDegree];
  measureFrom(node, {records, count}, ranks);
  std::nth_element(ranks, ranks + count / 2, ranks + count);
  return estimateOf(scan_.lossless, ranks[count / 2]);
}

// Where the results are further from the query than stored vectors are from each other, they are
// not each other's neighbours, and the walk must look elsewhere and wider.
void Walker::widen(Walk& walk) {
  Shortlist& found = walk.found;
  if (found.keys().empty() || found.radius(effort_.wanted) == kNoLimit) return;
  const double link = linkLength(slotIn(found.keys()[0]));
  // The first results say how strange the query is, however many are wanted.
  const double first =
      estimateOf(scan_.lossless, found.radius(std::min(kLeastGuides, effort_.wanted)));
  const bool isByProduct = scan_.normWeight == 0;
  restart(walk, isByProduct || first > kStrangeFrom * link);

  const double margin = effort_.margin * (walk.reach < effort_.reach ? kMarginAmongGuides : 1);
  walk.slack =
      margin * (isByProduct ? std::sqrt(link) : std::min(first - link, std::sqrt(first * link)));
  const double radius = estimateOf(scan_.lossless, found.radius(effort_.wanted));
  const Rank wider = std::min(kNoLimit - 1, rankOf(scan_.lossless, radius + walk.slack));
  if (gaveUp_ || wider <= walk.bound) return;
  trail_.frontier.clear();
  for (size_t i = 0; i < trail_.count; ++i) {
    const Rank rank = trail_.ranks[i];
    if (rank > walk.bound && rank <= wider) trail_.frontier.push(keyOf(rank, trail_.nodes[i]));
  }
  walk.bound = wider;
  follow(walk);
}

// Whether the walk is among hidden nodes that are few enough to cross. Those that lie just inside
// the radius lead to the results as well as visible ones beyond it would, so with many of them it
// needs no reach.
bool Walker::crossesHidden(Walk& walk) const {
  constexpr size_t kSamples = 128, kLeastGuidesPerResult = 50;
  const double allHidden = (1 - effort_.visibleShare) * static_cast<double>(nodes_.count());
  if (scan_.hidden.empty() || effort_.withoutHidden ||
      allHidden > 2 * static_cast<double>(effort_.budget))
    return false;
  const Rank radius = walk.found.radius(effort_.wanted);
  const Rank inner =
      radius == kNoLimit
          ? radius
          : rankOf(scan_.lossless, estimateOf(scan_.lossless, radius) / (1 + effort_.reach));
  const size_t step = 1 + trail_.measured / kSamples;
  size_t hidden = 0, guides = 0;
  for (size_t i = 0; i < trail_.measured; i += step) {
    if (nodes_.isVisible(trail_.nodes[i], scan_.hidden)) continue;
    hidden += step;
    guides += trail_.ranks[i] > inner && trail_.ranks[i] <= radius ? step : 0;
  }
  if (2 * hidden < trail_.measured) return false;
  if (scan_.normWeight > 0 && guides >= kLeastGuidesPerResult * effort_.wanted) walk.reach = 0;
  return true;
}

// It is better to give up early, so the nodes that wait within the bound are counted now and then.
void Walker::follow(Walk& walk) {
  const size_t between = std::clamp<size_t>(effort_.budget / 8, 1, kMostChecksAtOnce);
  while (!gaveUp_) {
    const size_t seenBefore = trail_.count, stepsBefore = walk.steps;
    if (walkKernels().follow(walk, seenBefore + between)) return;
    job_.throwIfCancelled();
    if (effort_.budget == Effort::kEverything) continue;
    if (crossesHidden(walk)) {
      gaveUp_ = trail_.count > effort_.budget + effort_.budget / 2;
      continue;
    }
    // The first steps find more than the rest. Within a crowd, most links have been seen already.
    const size_t each =
        stepsBefore == 0
            ? 0
            : std::min(kChecksPerNode, divideUp(trail_.count - seenBefore,
                                                std::max<size_t>(1, walk.steps - stepsBefore)));
    const size_t waiting = std::ranges::count_if(
        trail_.frontier.keys(), [&](Key key) { return rankIn(key) <= walk.bound; });
    gaveUp_ = trail_.count + waiting * each > effort_.budget;
  }
}

size_t Walker::walk(const Query& query, Shortlist& found, uint32_t firstNode) {
  Walk walk{nodes_, scan_, effort_, trail_, query, found};
  Shortlist guide;
  alignas(kCacheLine) Key guideKeys[Shortlist::kLongestSorted];
  const bool isBudgeted = effort_.checks > 0 && effort_.reach == 0;
  if (isBudgeted || found.limit() != kNoLimit) {
    guide.start(std::max(kLeastGuides, isBudgeted ? effort_.checks / kChecksPerGuide : 0), kNoLimit,
                guideKeys);
    walk.guide = &guide;
  }
  gaveUp_ = false;
  enter(walk, firstNode);
  follow(walk);
  // The caller reads these next.
  for (const Key key : found.keys()) __builtin_prefetch(nodes_.slots.address(slotIn(key)));
  if (!gaveUp_ && effort_.margin > 0) widen(walk);
  return trail_.count;
}

size_t Walker::sweep(const Query& query, Shortlist& found) {
  job_.throwIfCancelled();
  const ScanKernels& kernels = scanKernels();
  const uint8_t* records[kMaxDegree];
  Rank ranks[kMaxDegree];
  for (size_t first = 0; first < nodes_.count(); first += kMaxDegree) {
    const size_t count = std::min(kMaxDegree, nodes_.count() - first);
    for (size_t i = 0; i < count; ++i) records[i] = nodes_.records[first + i];
    kernels.measure(scan_, query, {records, count}, ranks);
    for (size_t i = 0; i < count; ++i) {
      if (ranks[i] <= found.limit() && nodes_.isVisible(first + i, scan_.hidden)) {
        kernels.offer(found, keyOf(ranks[i], first + i));
      }
    }
  }
  return nodes_.count();
}

}  // namespace nbnn
