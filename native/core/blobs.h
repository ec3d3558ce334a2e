#pragma once

#include "core/bytes.h"
#include "core/sections.h"

namespace nbnn {

// Byte strings, one after another.
class Blobs {
 public:
  class Builder {
   public:
    size_t count() const { return ends_.size(); }
    std::string_view last() const {
      return textOf(bytes_).substr(count() < 2 ? 0 : ends_[count() - 2]);
    }

    void add(std::string_view blob) {
      appendBytes(bytes_, bytesOf(blob));
      ends_.push_back(bytes_.size());
    }

    Blobs finish() const { return {Region(bytes_), Buffer<uint64_t>(ends_)}; }

   private:
    ByteVector bytes_;
    std::vector<uint64_t> ends_;
  };

  Blobs() = default;
  explicit Blobs(const Sections& sections)
      : Blobs(sections.get("bytes"), sections.get<uint64_t>("ends")) {}

  size_t count() const { return ends_.size(); }
  size_t bytes() const { return bytes_.bytes() + ends_.bytes(); }

  std::string_view operator[](size_t index) const {
    const uint64_t start = index == 0 ? 0 : *ends_.read(index - 1, 1), end = *ends_.read(index, 1);
    requireIntact(start <= end && end <= bytes_.size(), "length");
    return textOf({bytes_.read(start, end - start), static_cast<size_t>(end - start)});
  }

  Blobs followedBy(const Blobs& more) const {
    std::vector<uint64_t> ends;
    for (const uint64_t end : more.ends_.readAll()) ends.push_back(bytes_.size() + end);
    return {bytes_.followedBy(more.bytes_.readAll()), ends_.followedBy(ends)};
  }

  void save(const Sections& sections) const {
    sections.put("bytes", bytes_);
    sections.put("ends", ends_);
  }

 private:
  Blobs(Region bytes, Buffer<uint64_t> ends) : bytes_(std::move(bytes)), ends_(std::move(ends)) {}

  Region bytes_;
  Buffer<uint64_t> ends_;
};

}  // namespace nbnn
