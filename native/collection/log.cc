#include "collection/log.h"

#include "core/arithmetic.h"

namespace nbnn {
namespace {

constexpr size_t kAlignment = 8;
// Overwriting zeros syncs about twice as fast as lengthening a file, which also writes its size.
constexpr size_t kLeastReserved = 64 << 10, kMostReserved = 2 << 20;

struct Header {
  uint32_t length;
  uint32_t check;  // of the length and the place
  uint64_t checksum;
};

}  // namespace

Log::Log(std::string path, uint64_t number, File::Mode mode)
    : path_(std::move(path)), number_(number), file_(path_, mode) {}

uint32_t Log::checkOf(size_t offset, uint32_t length) const {
  const uint64_t words[] = {offset, length};
  // Never 0, so that zeros are no record.
  return static_cast<uint32_t>(
             checksum({reinterpret_cast<const uint8_t*>(words), sizeof words}, number_)) |
         1;
}

std::optional<ByteVector> Log::recordAt(size_t offset) const {
  Header header{};
  file_.read(offset, {reinterpret_cast<uint8_t*>(&header), sizeof header});
  if (header.check != checkOf(offset, header.length) ||
      offset + sizeof header + header.length > file_.size())
    return {};
  ByteVector record(header.length);
  file_.read(offset + sizeof header, record);
  if (checksum(record, header.check) != header.checksum) return {};
  return record;
}

bool Log::hasRecordAfter(size_t offset) const {
  ByteVector chunk(1 << 16);
  for (size_t start = offset + kAlignment, count = 0; (count = file_.read(start, chunk)) > 0;
       start += count) {
    ByteReader words(ByteSpan(chunk).first(count / kAlignment * kAlignment));
    for (size_t place = start; !words.atEnd(); place += kAlignment) {
      const auto length = words.plain<uint32_t>(), check = words.plain<uint32_t>();
      if (check != 0 && check == checkOf(place, length) && recordAt(place)) return true;
    }
  }
  return false;
}

std::optional<ByteVector> Log::next() {
  std::optional<ByteVector> record = recordAt(end_);
  if (!record && hasRecordAfter(end_)) {
    // A writer may have finished both since.
    record = recordAt(end_);
    if (!record)
      throw damaged(path_, "the record at byte " + std::to_string(end_) + " fails its checksum");
  }
  if (record) end_ += roundUp(sizeof(Header) + record->size(), kAlignment);
  return record;
}

void Log::cutRest() {
  hasRest_ = true;
  file_.resize(end_);
  file_.sync();
  reserved_ = end_;
  hasRest_ = false;
}

void Log::append(ByteSpan record) {
  if (hasRest_) cutRest();
  require(record.size() <= UINT32_MAX, "a record is too long");
  const uint32_t check = checkOf(end_, record.size());
  ByteVector bytes;
  appendPlain(bytes, Header{static_cast<uint32_t>(record.size()), check, checksum(record, check)});
  appendBytes(bytes, record);
  bytes.resize(roundUp(bytes.size(), kAlignment));
  const size_t end = end_ + bytes.size();
  try {
    file_.write(end_, bytes);
    if (end > reserved_) {
      reserved_ = end + std::clamp(end, kLeastReserved, kMostReserved);
      try {
        file_.write(end, ByteVector(reserved_ - end));
      } catch (const Error&) {
        reserved_ = end;  // The disk is nearly full, but the record fits.
      }
    }
    file_.sync();
  } catch (...) {
    // The write is reported as failed, so it must not come back.
    cutRest();
    throw;
  }
  end_ = end;
}

}  // namespace nbnn
