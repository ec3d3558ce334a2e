#include "collection/metadata.h"

namespace nbnn {
namespace {

// Fewer documents are read one by one, which costs less than a column would.
constexpr size_t kLeastForColumns = 2048;
constexpr size_t kMostColumns = 64;

}  // namespace

void Documents::Builder::add(std::string_view document, size_t slots) {
  if (slots == 0) return;
  if (runEnds_.empty() || blobs_.last() != document) {
    blobs_.add(document);
    runEnds_.push_back(runEnds_.empty() ? 0 : runEnds_.back());
  }
  requireIntact(slots <= kMaxSlots - runEnds_.back(), "number of vectors");
  runEnds_.back() += slots;
}

std::shared_ptr<const Documents> Documents::Builder::finish() const {
  return std::make_shared<Documents>(blobs_.finish(), Buffer<uint32_t>(runEnds_));
}

Documents::Documents(Blobs blobs, Buffer<uint32_t> runEnds)
    : blobs_(std::move(blobs)), runEnds_(std::move(runEnds)) {
  requireIntact(blobs_.count() == runEnds_.size(), "metadata");
}

size_t Documents::runOf(size_t slot) const {
  if (runEnds_.size() == slotCount()) return slot;
  size_t low = 0, high = runEnds_.size() - 1;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    *runEnds_.read(middle, 1) <= slot ? low = middle + 1 : high = middle;
  }
  return low;
}

std::pair<uint32_t, uint32_t> Documents::slotsOf(size_t run) const {
  const uint32_t first = run == 0 ? 0 : *runEnds_.read(run - 1, 1), end = *runEnds_.read(run, 1);
  requireIntact(first < end && end <= slotCount(), "metadata");
  return {first, end};
}

std::shared_ptr<const Column> Documents::column(std::string_view key) const {
  std::shared_ptr<const Lazy<Column>> column;
  {
    const std::lock_guard lock(mutex_);
    auto known = columns_.find(key);
    if (known == columns_.end()) {
      if (columns_.size() == kMostColumns) columns_.erase(columns_.begin());
      known = columns_.emplace(key, std::make_shared<Lazy<Column>>()).first;
    }
    column = known->second;
  }
  return {column, &column->get([&] { return Column(blobs_, splitPath(key)); })};
}

// While documents are being appended, each write would throw the columns away.
bool Documents::hasColumns() const { return blobs_.count() >= kLeastForColumns && !isGrowing_; }

std::vector<std::string> Documents::columnKeys() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> keys;
  keys.reserve(columns_.size());
  for (const auto& [key, column] : columns_) keys.push_back(key);
  return keys;
}

Bitmap Documents::matchingSlots(const Where& where) const {
  Bitmap runs = where.matching(
      blobs_, [&](std::string_view key) { return hasColumns() ? column(key) : nullptr; });
  if (runEnds_.size() == slotCount()) return runs;
  Bitmap slots(slotCount());
  runs.forEach([&](uint32_t run) {
    const auto [first, end] = slotsOf(run);
    slots.addRange(first, end);
  });
  return slots;
}

std::shared_ptr<const Documents> Documents::followedBy(const Documents& more) const {
  std::vector<uint32_t> ends;
  for (const uint32_t end : more.runEnds_.readAll()) ends.push_back(slotCount() + end);
  const auto longer =
      std::make_shared<Documents>(blobs_.followedBy(more.blobs_), runEnds_.followedBy(ends));
  longer->isGrowing_ = true;
  return longer;
}

void Documents::save(const Sections& sections) const {
  if (blobs_.count() == 1 && blobs_[0] == kNoDocument) return;
  blobs_.save(sections);
  sections.put("runs", runEnds_);
}

std::shared_ptr<const Metadata> Metadata::load(const Sections& sections, size_t size) {
  Documents::Builder none;
  none.add(kNoDocument, size);
  const auto metadata = std::make_shared<Metadata>(
      sections.has("runs")
          ? std::make_shared<Documents>(Blobs(sections), sections.get<uint32_t>("runs"))
          : none.finish(),
      Blobs(sections.nested("edits")), sections.get<uint32_t>("edits/slots"));
  requireIntact(
      metadata->documents().slotCount() == size &&
          metadata->edits().count() == metadata->editedSlots().size() &&
          std::ranges::all_of(metadata->editedSlots(), [&](uint32_t slot) { return slot < size; }),
      "metadata");
  return metadata;
}

void Metadata::save(const Sections& sections) const {
  documents_->save(sections);
  edits_.save(sections.nested("edits"));
  sections.put("edits/slots", editedSlots_);
}

std::string_view Metadata::operator[](size_t slot) const {
  const std::span<const uint32_t> slots = editedSlots();
  const auto edit = std::find(slots.rbegin(), slots.rend(), slot);
  return edit != slots.rend() ? edits_[slots.rend() - edit - 1]
                              : documents_->blobs()[documents_->runOf(slot)];
}

void Metadata::copyTo(Documents::Builder& builder, const Bitmap& dropped) const {
  Bitmap edited;
  std::unordered_map<uint32_t, size_t> lastEdits;
  for (size_t edit = 0; edit < edits_.count(); ++edit) {
    edited.add(editedSlots()[edit]);
    lastEdits[editedSlots()[edit]] = edit;
  }
  for (size_t run = 0; run < documents_->blobs().count(); ++run) {
    const std::string_view document = documents_->blobs()[run];
    size_t unedited = 0;
    for (auto [slot, end] = documents_->slotsOf(run); slot < end; ++slot) {
      if (dropped.has(slot)) continue;
      if (edited.has(slot)) {
        builder.add(document, std::exchange(unedited, 0));
        builder.add(edits_[lastEdits[slot]], 1);
      } else {
        ++unedited;
      }
    }
    builder.add(document, unedited);
  }
}

std::shared_ptr<const Metadata> Metadata::edited(std::span<const uint32_t> slots,
                                                 const Blobs& documents) const {
  return std::make_shared<Metadata>(documents_, edits_.followedBy(documents),
                                    editedSlots_.followedBy(slots));
}

std::shared_ptr<const Metadata> Metadata::followedBy(const Documents& more) const {
  return std::make_shared<Metadata>(documents_->followedBy(more), edits_, editedSlots_);
}

SelectionPtr Metadata::select(const Where& where, size_t cacheBytes) const {
  std::unique_lock lock(mutex_);
  if (!cached_.contains(where.text())) {
    lock.unlock();
    Bitmap slots = documents_->matchingSlots(where);
    const Bitmap passing = where.matching(edits_, [](std::string_view) { return nullptr; });
    for (size_t edit = 0; edit < edits_.count(); ++edit) {
      passing.has(edit) ? slots.add(editedSlots()[edit]) : slots.remove(editedSlots()[edit]);
    }
    std::list<Cached> added = {{where.text(), std::make_shared<Selection>(std::move(slots), true)}};
    lock.lock();
    if (cached_.emplace(added.front().where, added.begin()).second)
      recent_.splice(recent_.end(), added);
  }
  // A selection grows when it is first searched, so the last one used is counted again.
  const auto found = cached_.at(where.text());
  for (Cached* entry : {&recent_.front(), &*found}) {
    const size_t bytes = entry->where.size() + entry->selection->bytes();
    cachedBytes_ += bytes - std::exchange(entry->countedBytes, bytes);
  }
  recent_.splice(recent_.begin(), recent_, found);
  for (; cachedBytes_ > cacheBytes && recent_.size() > 1; recent_.pop_back()) {
    cachedBytes_ -= recent_.back().countedBytes;
    cached_.erase(recent_.back().where);
  }
  return found->selection;
}

}  // namespace nbnn
