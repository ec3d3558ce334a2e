#include "core/container.h"

#include "core/arithmetic.h"
#include "core/bytes.h"

namespace nbnn {
namespace {

// The line ends and the end-of-file mark show when a file was transferred as text.
constexpr std::string_view kMagic = "NBNN\r\n\x1a\n";
constexpr size_t kPreambleBytes = 24;
constexpr size_t kBytesPerPage = kPageBytes + sizeof(uint64_t);
constexpr size_t kMostHeaderBytes = size_t{256} << 20;
constexpr size_t kMostFileBytes = size_t{1} << 42;
constexpr size_t kChunkBytes = size_t{1} << 20;

size_t padded(size_t bytes) { return roundUp(bytes, kPageBytes); }

size_t pagesOf(const Container& container) {
  size_t bytes = padded(kPreambleBytes + container.header.size());
  for (const Sections::Pieces& pieces : container.sections) {
    for (const Region& piece : pieces) bytes += piece.size();
    bytes = padded(bytes);
  }
  return bytes / kPageBytes;
}

// Gathers bytes into whole pages, and notes their checksums.
class PageWriter {
 public:
  PageWriter(const Job& job, const std::function<void(size_t, ByteSpan)>& write)
      : job_(job), write_(write) {}

  void add(const Region& piece) {
    for (size_t done = 0; done < piece.size();) {
      const size_t count = std::min(piece.size() - done, kChunkBytes - chunk_.size());
      appendBytes(chunk_, {piece.read(done, count), count});
      done += count;
      if (chunk_.size() == kChunkBytes) flush();
    }
  }

  void endSection() { chunk_.resize(padded(chunk_.size())); }

  void finish() {
    flush();
    write_(written_, checksums_);
    job_.throwIfCancelled();
  }

 private:
  void flush() {
    job_.throwIfCancelled();
    for (size_t start = 0; start < chunk_.size(); start += kPageBytes) {
      appendPlain(checksums_, checksumPage(&chunk_[start], (written_ + start) / kPageBytes));
    }
    write_(written_, chunk_);
    written_ += chunk_.size();
    chunk_.clear();
  }

  const Job& job_;
  const std::function<void(size_t, ByteSpan)>& write_;
  ByteVector chunk_, checksums_;
  size_t written_ = 0;
};

}  // namespace

size_t containerBytes(const Container& container) { return pagesOf(container) * kBytesPerPage; }

void encodeContainer(const Container& container, const Job& job,
                     const std::function<void(size_t, ByteSpan)>& write) {
  if (container.header.size() > kMostHeaderBytes) {
    throw Error("LIMIT_EXCEEDED", "The header has " + std::to_string(container.header.size()) +
                                      " bytes; the limit is 256 MiB");
  }
  ByteVector head(kMagic.begin(), kMagic.end());
  appendPlain<uint32_t>(head, container.version);
  appendPlain<uint32_t>(head, container.header.size());
  appendPlain<uint64_t>(head, pagesOf(container));
  appendBytes(head, bytesOf(container.header));

  PageWriter writer(job, write);
  writer.add(Region(head));
  writer.endSection();
  for (const Sections::Pieces& pieces : container.sections) {
    for (const Region& piece : pieces) writer.add(piece);
    writer.endSection();
  }
  writer.finish();
}

void writeContainer(File& file, const Container& container, const Job& job) {
  encodeContainer(container, job,
                  [&](size_t offset, ByteSpan bytes) { file.write(offset, bytes); });
}

void saveContainer(const std::string& path, const Container& container, const Job& job) {
  replaceFile(path, [&](File& file) { writeContainer(file, container, job); });
}

ContainerReader::ContainerReader(const std::string& path, bool mapped) : name_(path) {
  // Opening a pipe would wait for ever.
  if (fileExists(path) && !isRegularFile(path)) {
    throw Error("WRONG_FORMAT", path + " is not an nbnn file: it is not a regular file");
  }
  const auto file = std::make_shared<File>(path, File::Mode::kRead);
  read_ = [file, path](size_t offset, std::span<uint8_t> target) {
    if (file->read(offset, target) < target.size()) {
      throw damaged(path, "it was truncated while it was read");
    }
  };
  readHead(file->size());
  if (!mapped) return;
  const std::shared_ptr<uint8_t> bytes = file->map(pages_ * kBytesPerPage);
  mapping_ = {bytes, pages_ * kPageBytes, std::make_shared<PageVerifier>(bytes, pages_, path)};
}

ContainerReader::ContainerReader(ByteSpan bytes) : name_("The buffer") {
  read_ = [bytes](size_t offset, std::span<uint8_t> target) {
    std::ranges::copy(bytes.subspan(offset, target.size()), target.begin());
  };
  readHead(bytes.size());
}

void ContainerReader::readHead(size_t size) {
  ByteVector head(std::min(size, kPreambleBytes));
  read_(0, head);
  if (size == 0 || !kMagic.starts_with(textOf(head).substr(0, kMagic.size()))) {
    throw Error("WRONG_FORMAT", name_ + " is not an nbnn file: " +
                                    (size == 0 ? "it is empty" : "it does not start like one"));
  }
  const std::string length = std::to_string(size) + " bytes";
  if (size < kPreambleBytes) throw damaged(name_, "it is truncated at " + length);

  ByteReader preamble(ByteSpan(head).subspan(kMagic.size()));
  version_ = preamble.plain<uint32_t>();
  const size_t headerEnd = kPreambleBytes + preamble.plain<uint32_t>();
  pages_ = std::min(preamble.plain<uint64_t>(), uint64_t{kMostFileBytes});
  if (version_ > kFormatVersion) {
    throw Error("NEWER_FORMAT", name_ + " has format version " + std::to_string(version_) +
                                    ", which is newer than this release reads (" +
                                    std::to_string(kFormatVersion) + "). Upgrade nbnn.");
  }
  if (size > kMostFileBytes) {
    throw Error("LIMIT_EXCEEDED", name_ + " has " + length + "; the limit is 4 TiB");
  }
  const size_t expected = pages_ * kBytesPerPage;
  if (size != expected) {
    throw damaged(name_, std::string(size < expected ? "it is truncated" : "it is too long") +
                             ", with " + length + " in place of " + std::to_string(expected));
  }
  if (version_ == 0 ||
      headerEnd > std::min(kPreambleBytes + kMostHeaderBytes, pages_ * kPageBytes)) {
    throw damaged(name_, "its preamble is invalid");
  }
  ByteVector pages(padded(headerEnd));
  readVerified(0, pages);
  header_.assign(pages.begin() + kPreambleBytes, pages.begin() + headerEnd);
}

void ContainerReader::readVerified(size_t offset, std::span<uint8_t> pages) const {
  const size_t firstPage = offset / kPageBytes;
  ByteVector table(pages.size() / kPageBytes * sizeof(uint64_t));
  read_(pages_ * kPageBytes + firstPage * sizeof(uint64_t), table);
  read_(offset, pages);
  ByteReader checksums(table);
  for (size_t page = firstPage; !checksums.atEnd(); ++page) {
    verifyPage(&pages[page * kPageBytes - offset], page, checksums.plain<uint64_t>(), name_);
  }
}

std::vector<Region> ContainerReader::sections(std::span<const size_t> lengths,
                                              const Job& job) const {
  const size_t start = padded(kPreambleBytes + header_.size());
  size_t offset = start;
  for (const size_t length : lengths) {
    offset = std::min(offset + padded(std::min(length, kMostFileBytes)), 2 * kMostFileBytes);
  }
  if (offset != pages_ * kPageBytes) throw damaged(name_, "its sections do not fit the file");

  std::vector<Region> regions;
  offset = start;
  for (const size_t length : lengths) {
    if (mapping_.isMapped()) {
      regions.push_back(mapping_.slice(offset, length));
    } else {
      Region pages(padded(length));
      parallelRanges(job, pages.size(), 2 * kChunkBytes, [&](size_t first, size_t end) {
        readVerified(offset + first, {pages.data() + first, end - first});
      });
      regions.push_back(pages.slice(0, length));
    }
    offset += padded(length);
  }
  return regions;
}

}  // namespace nbnn
