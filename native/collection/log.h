// The write-ahead log of a folder: checksummed records, each of which was synced as one.
#pragma once

#include <optional>

#include "core/bytes.h"
#include "core/file.h"

namespace nbnn {

class Log {
 public:
  // The length of a log with no record.
  static constexpr size_t kEmptyBytes = 16;

  // For reading. `number` seeds the checksums, so that a part of another log fails.
  Log(std::string path, uint64_t number);

  // An empty log to append to, in place of any file of that name.
  static std::unique_ptr<Log> create(std::string path, uint64_t number);

  uint64_t number() const { return number_; }
  bool isEmpty() const { return end_ == kEmptyBytes; }

  // The next record, or none at the end. One that fails counts as torn, and so as the end, only if
  // the log does not say that it was synced.
  std::optional<ByteVector> next();

  // A reader may have seen a record that the writer then failed to sync, and took back.
  bool hasLastRecord() const;

  // For the writer, once it has read to the end. What lies beyond is dropped.
  void startAppending();

  // The record is on disk when this returns. If it throws, the log is as it was.
  void append(ByteSpan record);

 private:
  struct Frame {
    uint64_t length;
    uint64_t checksum;

    bool operator==(const Frame&) const = default;
  };

  Log(std::string path, uint64_t number, File::Mode mode);

  uint64_t checksumAt(size_t offset, ByteSpan bytes) const;
  Frame frameAt(size_t offset) const;
  std::optional<ByteVector> readRecord();
  size_t syncedBytes() const;
  void noteSynced();
  void reserve(size_t end);
  void cutRest();

  std::string path_;
  uint64_t number_;
  std::unique_ptr<File> file_;
  size_t end_ = kEmptyBytes;
  std::optional<Frame> lastRead_;
  size_t reserved_ = 0;
  bool hasRest_ = false;
};

}  // namespace nbnn
