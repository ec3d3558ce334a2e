#include "index/snapshot.h"

#include "index/blocks.h"

namespace nbnn {

Snapshot::Snapshot(const Space& space)
    : space_(space), quantizer_(space), rows_(0, space.rowBytes()) {}

Snapshot::Snapshot(const Space& space, const std::string& type, size_t organized,
                   const Sections& sections)
    : space_(space),
      quantizer_(space, sections.get("quantizer")),
      rows_(sections.get("rows"), space.rowBytes()) {
  requireIntact(organized <= kMaxSlots, "number of vectors");
  if (organized > 0)
    structure_ = structureType(type).load(space, organized, sections.nested("structure"));
  requireIntact(size() >= organized && size() <= kMaxSlots, "number of vectors");
  encodeTail({});
  rows_.region().expectScatteredReads();
}

void Snapshot::save(const Sections& sections) const {
  sections.put("quantizer", quantizer_.save());
  sections.put("rows", rows_.region());
  if (structure_) structure_->save(sections.nested("structure"));
}

size_t Snapshot::bytes() const {
  return rows_.region().bytes() + fullBlocks_.bytes() + lastBlock_.bytes() +
         (structure_ ? structure_->bytes() : 0);
}

void Snapshot::addRows(const Matrix& rows) {
  require(rows.stride() == space_.rowBytes(), "the rows are of another index");
  require(size() + rows.count() <= kMaxSlots, "too many vectors");
  if (rows.count() > 0) rows_ = rows_.followedBy(rows);
}

void Snapshot::organizeAs(StructurePtr structure) {
  structure_ = std::move(structure);
  if (space_.lossless()) rows_ = Matrix(0, space_.rowBytes());
  fullBlocks_ = lastBlock_ = {};
}

void Snapshot::encodeTail(const Job& job) {
  const Scan scan(space_, 0);
  const size_t first = organized() + fullBlocks_.size() / scan.layout.bytes * kBlockRecords;
  const Matrix records = quantizer_.encode(rowsFrom(first), job);
  const size_t whole = records.count() / kBlockRecords * kBlockRecords;
  if (whole > 0) {
    const Matrix blocks(toBlocks(scan, records.slice(0, whole), first), scan.layout.bytes);
    fullBlocks_ = Matrix(fullBlocks_, scan.layout.bytes).followedBy(blocks).region();
  }
  lastBlock_ = toBlocks(scan, records.slice(whole, records.count() - whole), first + whole);
}

Snapshot Snapshot::appended(const Matrix& rows, const Job& job) const {
  Snapshot next = *this;
  next.addRows(rows);
  next.encodeTail(job);
  return next;
}

Snapshot Snapshot::merged(const Matrix& rows, const Job& job) const {
  require(structure_ != nullptr, "there is nothing to merge into");
  Snapshot next = *this;
  next.addRows(rows);
  next.organizeAs(
      structure_->extended(next.quantizer_.encode(next.rowsFrom(organized()), job), job));
  return next;
}

Snapshot Snapshot::rebuilt(const Matrix& rows, SlotMask removed, const Plan& plan,
                           const Job& job) const {
  Snapshot all = *this;
  all.addRows(rows);
  Snapshot next(space_);
  if (removed.empty() && firstRow() == 0) {
    next.rows_ = all.rows_;
  } else {
    std::vector<uint32_t> kept;
    for (size_t slot = 0; slot < all.size(); ++slot) {
      if (!removed.hides(slot)) kept.push_back(slot);
    }
    next.rows_ = all.read(kept, job);
  }
  all = Snapshot(space_);
  if (next.size() == 0) return next;

  next.quantizer_ = Quantizer::train(space_, next.rows_, plan.seed);
  const Matrix records = next.quantizer_.encode(next.rows_, job);
  next.organizeAs(structureType(plan.type).build(space_, records, plan, job));
  return next;
}

Matrix Snapshot::read(std::span<const uint32_t> slots, const Job& job) const {
  require(std::ranges::is_sorted(slots) && (slots.empty() || slots.back() < size()),
          "the slots are out of order or out of range");
  if (firstRow() == 0) return rows_.gather(slots, job);
  Matrix rows(slots.size(), space_.rowBytes());
  const size_t inStructure = std::ranges::lower_bound(slots, firstRow()) - slots.begin();
  if (inStructure > 0) structure_->read(slots.first(inStructure), rows, job);
  for (size_t i = inStructure; i < slots.size(); ++i) {
    std::copy_n(rows_[slots[i] - firstRow()], rows.stride(), rows.writable(i));
  }
  return rows;
}

size_t Snapshot::search(const Scan& scan, std::span<Collector* const> collectors,
                        const Effort& effort, const Job& job) const {
  const size_t examined = structure_ ? structure_->search(scan, collectors, effort, job) : 0;
  scanRun(scan, fullBlocks_, 0, fullBlocks_.size(), collectors, job);
  scanRun(scan, lastBlock_, 0, lastBlock_.size(), collectors, job);
  return examined + (size() - organized()) * collectors.size();
}

}  // namespace nbnn
