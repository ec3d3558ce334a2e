#include "query/value.h"

#include <charconv>
#include <cmath>

namespace nbnn {
namespace {

constexpr uint8_t kLongLength = 0xff;
constexpr size_t kDeepest = 100;

Value fieldOf(const Value& object, std::string_view key) {
  for (ByteReader members = membersOf(object); !members.atEnd();) {
    const Value name = readValue(members), value = readValue(members);
    if (name.body == key) return value;
  }
  return {};
}

size_t countMembers(const Value& value) {
  size_t count = 0;
  for (ByteReader members = membersOf(value); !members.atEnd(); ++count) readValue(members);
  return count;
}

}  // namespace

uint64_t ValueHash::operator()(const Value& value) const {
  return checksum(bytesOf(value.body), std::bit_cast<uint64_t>(value.number + 0.0));
}

Value readValue(ByteReader& reader) {
  Value value{reader.plain<Tag>(), 0, {}};
  requireIntact(value.tag <= Tag::kDate, "value");
  if (value.tag == Tag::kBoolean) {
    value.number = reader.plain<uint8_t>();
  } else if (value.tag == Tag::kNumber || value.tag == Tag::kDate) {
    value.number = reader.plain<double>();
    requireIntact(std::isfinite(value.number), "value");
  } else if (value.tag > Tag::kNumber) {
    const auto length = reader.plain<uint8_t>();
    value.body = textOf(reader.take(length == kLongLength ? reader.plain<uint32_t>() : length));
  }
  return value;
}

void appendValue(ByteVector& target, const Value& value) {
  appendPlain(target, value.tag);
  if (value.tag == Tag::kBoolean) {
    target.push_back(value.number != 0);
  } else if (value.tag == Tag::kNumber || value.tag == Tag::kDate) {
    appendPlain(target, value.number);
  } else if (value.tag > Tag::kNumber) {
    target.push_back(std::min<size_t>(value.body.size(), kLongLength));
    if (value.body.size() >= kLongLength) appendPlain<uint32_t>(target, value.body.size());
    appendBytes(target, bytesOf(value.body));
  }
}

bool isDeeplyEqual(const Value& a, const Value& b, size_t depth) {
  if (a == b) return true;
  if (a.tag != b.tag || !a.isComposite() || countMembers(a) != countMembers(b)) return false;
  requireIntact(depth < kDeepest, "nesting");
  for (ByteReader ours = membersOf(a), theirs = membersOf(b); !ours.atEnd();) {
    const Value other = a.tag == Tag::kArray ? readValue(theirs) : fieldOf(b, readValue(ours).body);
    if (!isDeeplyEqual(readValue(ours), other, depth + 1)) return false;
  }
  return true;
}

std::vector<std::string_view> splitPath(std::string_view key) {
  std::vector<std::string_view> parts;
  for (size_t dot = 0; (dot = key.find('.')) != std::string_view::npos;
       key.remove_prefix(dot + 1)) {
    parts.push_back(key.substr(0, dot));
  }
  parts.push_back(key);
  require(parts.size() <= kDeepest, "a key has too many dots");
  return parts;
}

bool anyValueAt(const Value& document, Path path, const std::function<bool(const Value&)>& use) {
  if (path.empty() && use(document)) return true;
  if (document.tag != Tag::kArray) {
    if (path.empty()) return false;
    if (document.tag != Tag::kObject) return use({});
    return anyValueAt(fieldOf(document, path[0]), path.subspan(1), use);
  }
  size_t wanted = SIZE_MAX;
  if (!path.empty()) {
    const char* end = path[0].data() + path[0].size();
    if (std::from_chars(path[0].data(), end, wanted).ptr != end) wanted = SIZE_MAX;
  }
  size_t index = 0;
  bool isKeyOfMember = false;
  for (ByteReader members = membersOf(document); !members.atEnd(); ++index) {
    const Value member = readValue(members);
    if (path.empty() ? use(member) : index == wanted && anyValueAt(member, path.subspan(1), use))
      return true;
    if (path.empty() || member.tag != Tag::kObject) continue;
    // A number is meant as a position, so the objects that have no such key do not lack it.
    if (wanted != SIZE_MAX && fieldOf(member, path[0]).tag == Tag::kMissing) continue;
    isKeyOfMember = true;
    if (anyValueAt(member, path, use)) return true;
  }
  return wanted != SIZE_MAX && wanted >= index && !isKeyOfMember && use({});
}

}  // namespace nbnn
