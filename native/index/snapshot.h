#pragma once

#include "index/codes.h"
#include "index/structure.h"

namespace nbnn {

// All the vectors of an index at one moment. A write makes a new snapshot that shares memory with
// the old one, so searches need no lock and a failed write leaves no trace.
//
// The earlier slots are organised in a Structure. The later ones, the tail, are scanned whole until
// they are merged into it.
class Snapshot {
 public:
  explicit Snapshot(const Space& space);

  // The first `organized` slots are in a structure of that `type`.
  Snapshot(const Space& space, const std::string& type, size_t organized, const Sections& sections);

  const Space& space() const { return space_; }
  const Quantizer& quantizer() const { return quantizer_; }
  size_t size() const { return firstRow() + rows_.count(); }
  size_t organized() const { return structure_ ? structure_->size() : 0; }
  size_t bytes() const;

  // Each of these also adds `rows`. Only one successor of a snapshot may be kept.
  Snapshot appended(const Matrix& rows, const Job& job) const;
  Snapshot merged(const Matrix& rows, const Job& job) const;
  // Drops the `removed` slots, and numbers the rest anew in the same order.
  Snapshot rebuilt(const Matrix& rows, SlotMask removed, const Plan& plan, const Job& job) const;

  // The rows of `slots`, which ascend.
  Matrix read(std::span<const uint32_t> slots, const Job& job) const;

  // The rows of all slots, unless the space is lossless.
  const Matrix& rows() const { return rows_; }

  // Returns how many records it examined.
  size_t search(const Scan& scan, std::span<Collector* const> collectors, const Effort& effort,
                const Job& job) const;

  void save(const Sections& sections) const;

 private:
  // A lossless structure holds the only copy of its rows.
  size_t firstRow() const { return space_.lossless() ? organized() : 0; }
  Matrix rowsFrom(size_t slot) const { return rows_.slice(slot - firstRow(), size() - slot); }
  void addRows(const Matrix& rows);
  void organizeAs(StructurePtr structure);
  void encodeTail(const Job& job);

  Space space_;
  Quantizer quantizer_;
  Matrix rows_;
  StructurePtr structure_;
  Region fullBlocks_;  // of the tail; they only ever grow
  Region lastBlock_;   // of the tail; it is made anew by every append
};

}  // namespace nbnn
