#include "collection/ids.h"

#include <cmath>

namespace nbnn {
namespace {

size_t firstPlace(const Id& id, size_t places) { return ValueHash()(id) % places; }

}  // namespace

void Ids::Builder::add(const Id& id) {
  const bool isText = id.tag == Tag::kString;
  requireIntact(isText ? texts_.count() == count_ : id.tag == Tag::kNumber && texts_.count() == 0,
                "id");
  if (count_ == 0) first_ = id.number;
  if (isText) {
    texts_.add(id.body);
  } else if (!numbers_.empty() || id.number != first_ + static_cast<double>(count_)) {
    while (numbers_.size() < count_)
      numbers_.push_back(first_ + static_cast<double>(numbers_.size()));
    numbers_.push_back(id.number);
  }
  ++count_;
}

Ids Ids::Builder::finish() const {
  Ids ids(first_, count_);
  ids.numbers_ = Buffer<double>(numbers_);
  ids.texts_ = texts_.finish();
  ids.shape_.isAscending =
      texts_.count() == 0 &&
      std::ranges::adjacent_find(numbers_, std::greater_equal()) == numbers_.end();
  ids.index();
  return ids;
}

Ids::Ids(const Sections& sections)
    : shape_(sections.getValue<Shape>("shape")),
      numbers_(sections.get<double>("numbers")),
      texts_(sections.nested("texts")),
      table_(sections.get<uint32_t>("table")) {
  const size_t listed = numbers_.size() + texts_.count();
  requireIntact(count() <= kMaxSlots && std::abs(shape_.first) <= 0x1p53 &&
                    (listed == 0 ? isAscending()
                                 : listed == count() && (numbers_.empty() || texts_.count() == 0)),
                "ids");
  if (table_.empty()) index();
}

void Ids::save(const Sections& sections) const {
  sections.putValue("shape", shape_);
  sections.put("numbers", numbers_);
  texts_.save(sections.nested("texts"));
  if (count() > kMostExtended) sections.put("table", table_);
}

void Ids::index() {
  if (isAscending()) return;
  table_ = Buffer<uint32_t>(count() <= kMostExtended ? 4 * count() + 1 : 2 * count());
  entries_ = std::make_shared<size_t>(0);
  for (uint32_t slot = 0; slot < count(); ++slot) enter(slot, 0);
}

void Ids::enter(uint32_t slot, uint32_t firstReplaceable) {
  const Id id = (*this)[slot];
  for (size_t place = firstPlace(id, table_.size());;
       place = place + 1 < table_.size() ? place + 1 : 0) {
    const uint32_t entry = table_.data()[place];
    if (entry != 0 && (entry <= firstReplaceable || entry > slot || (*this)[entry - 1] != id))
      continue;
    *entries_ += entry == 0;
    return __atomic_store_n(table_.data() + place, slot + 1, __ATOMIC_RELAXED);
  }
}

uint32_t Ids::find(const Id& id, const Bitmap* removed) const {
  if (id.tag != kind() || count() == 0) return kNoSlot;
  const auto isLive = [&](size_t slot) {
    return slot < count() && (removed == nullptr || !removed->has(slot)) && (*this)[slot] == id;
  };
  if (isAscending()) {
    // The ids are distinct integers, so the search ends at once where they are consecutive.
    const auto last = static_cast<double>(count() - 1);
    const double from = last - ((*this)[count() - 1].number - id.number),
                 to = id.number - shape_.first;
    if (!(from <= last && to >= 0)) return kNoSlot;
    auto low = static_cast<size_t>(std::max(0.0, from)),
         high = static_cast<size_t>(std::min(last, to));
    while (low < high) {
      const size_t middle = (low + high) / 2;
      (*this)[middle].number < id.number ? low = middle + 1 : high = middle;
    }
    return isLive(low) ? low : kNoSlot;
  }
  size_t place = firstPlace(id, table_.size());
  for (size_t probes = 0; probes < table_.size();
       ++probes, place = place + 1 < table_.size() ? place + 1 : 0) {
    const uint32_t entry = __atomic_load_n(table_.read(place, 1), __ATOMIC_RELAXED);
    if (entry == 0) break;
    if (isLive(entry - 1)) return entry - 1;
  }
  return kNoSlot;
}

Ids Ids::followedBy(const Ids& more) const {
  Ids longer = *this;
  longer.shape_.count += more.count();
  longer.shape_.isAscending = isAscending() && more.isAscending() && more[0] > (*this)[count() - 1];
  if (kind() == Tag::kString) {
    longer.texts_ = texts_.followedBy(more.texts_);
  } else if (!numbers_.empty() || !more.numbers_.empty() ||
             more[0].number != (*this)[count() - 1].number + 1) {
    std::vector<double> added;
    for (size_t slot = numbers_.size(); slot < longer.count(); ++slot) {
      added.push_back((slot < count() ? (*this)[slot] : more[slot - count()]).number);
    }
    longer.numbers_ = numbers_.followedBy(added);
  }
  if (!entries_ || 2 * (*entries_ + more.count()) > table_.size()) {
    longer.index();
  } else {
    for (uint32_t slot = count(); slot < longer.count(); ++slot) longer.enter(slot, count());
  }
  return longer;
}

}  // namespace nbnn
