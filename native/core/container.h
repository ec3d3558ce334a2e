// The container of every file: a header and sections in checksummed pages. See docs/file-format.md.
#pragma once

#include <functional>
#include <string>

#include "core/file.h"
#include "core/parallel.h"
#include "core/sections.h"

namespace nbnn {

constexpr uint32_t kFormatVersion = 2;

struct Container {
  uint32_t version = kFormatVersion;
  std::string header;
  std::vector<Sections::Pieces> sections;
};

size_t containerBytes(const Container& container);

// Calls write(offset, bytes) for all of it, in order.
void encodeContainer(const Container& container, const Job& job,
                     const std::function<void(size_t, ByteSpan)>& write);

void writeContainer(File& file, const Container& container, const Job& job);

// Atomically.
void saveContainer(const std::string& path, const Container& container, const Job& job);

// A container whose header has been verified, and whose sections have not been read yet.
class ContainerReader {
 public:
  // With `mapped`, sections are used in place, and each page is verified when it is first used.
  ContainerReader(const std::string& path, bool mapped);
  // `bytes` must outlive the reader.
  explicit ContainerReader(ByteSpan bytes);

  uint32_t version() const { return version_; }
  const std::string& header() const { return header_; }

  // The header says how long the sections are. They must fill the file.
  std::vector<Region> sections(std::span<const size_t> lengths, const Job& job) const;

 private:
  void readHead(size_t size);
  void readVerified(size_t offset, std::span<uint8_t> pages) const;

  std::string name_;
  std::function<void(size_t, std::span<uint8_t>)> read_;
  Region mapping_;
  uint32_t version_ = 0;
  size_t pages_ = 0;
  std::string header_;
};

}  // namespace nbnn
