// The write-ahead log of a folder: checksummed records, each of which was synced as one.
#pragma once

#include <optional>

#include "core/bytes.h"
#include "core/file.h"

namespace nbnn {

class Log {
 public:
  // `number` seeds the checksums, so that a record of another log fails.
  Log(std::string path, uint64_t number, File::Mode mode);

  uint64_t number() const { return number_; }
  size_t bytes() const { return end_; }

  // The next record, or none at the end. A torn last record counts as the end, and any other that
  // fails as damage.
  std::optional<ByteVector> next();

  // For the writer, once it has read to the end: drops what lies beyond.
  void cutRest();

  // The record is on disk when this returns. If it throws, the log is as it was.
  void append(ByteSpan record);

 private:
  uint32_t checkOf(size_t offset, uint32_t length) const;
  std::optional<ByteVector> recordAt(size_t offset) const;
  bool hasRecordAfter(size_t offset) const;

  std::string path_;
  uint64_t number_;
  File file_;
  size_t end_ = 0;
  size_t reserved_ = 0;
  bool hasRest_ = false;
};

}  // namespace nbnn
