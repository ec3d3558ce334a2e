#include "binding/support.h"
#include "core/container.h"
#include "core/file.h"

namespace nbnn::binding {
namespace {

using Pieces = Sections::Pieces;

size_t bytesOf(const Pieces& pieces) {
  size_t total = 0;
  for (const Region& piece : pieces) total += piece.size();
  return total;
}

Napi::Value createSection(Call call) { return wrap(call.Env(), Pieces()); }

Napi::Value extendSection(Call call) {
  unwrap<Pieces>(call[0])->emplace_back(ByteSpan(viewOfAny(call[1]).bytes));
  return {};
}

Napi::Value sectionLength(Call call) {
  return toNumber(call.Env(), bytesOf(*unwrap<Pieces>(call[0])));
}

Container takeContainer(Napi::Value header, Napi::Value sections) {
  Container container{kFormatVersion, toText(header), {}};
  const auto list = sections.As<Napi::Array>();
  for (uint32_t i = 0; i < list.Length(); ++i)
    container.sections.push_back(std::move(*take<Pieces>(list[i])));
  return container;
}

Napi::Value saveFile(Call call) {
  return runAsync(
      call[3],
      [path = toText(call[0]), container = takeContainer(call[1], call[2])](const Job& job) {
        saveContainer(path, container, job);
        return true;
      },
      [](Napi::Env env, bool /*saved*/) { return env.Undefined(); });
}

Napi::Value encodeFile(Call call) {
  const Container container = takeContainer(call[0], call[1]);
  const Napi::Value buffer =
      call[2].As<Napi::Function>().Call({toNumber(call.Env(), containerBytes(container))});
  const std::span<uint8_t> target = viewOf<uint8_t>(buffer);
  require(target.size() == containerBytes(container), "the buffer has the wrong length");
  encodeContainer(container, {}, [&](size_t offset, ByteSpan bytes) {
    std::ranges::copy(bytes, &target[offset]);
  });
  return buffer;
}

Napi::Value replaceWithBytes(Call call) {
  return runAsync(
      call[2],
      [path = toText(call[0]), pieces = take<Pieces>(call[1])](const Job& job) {
        replaceFile(path, [&](File& file) {
          for (size_t offset = 0; const Region& piece : *pieces) {
            job.throwIfCancelled();
            file.write(std::exchange(offset, offset + piece.size()), piece.readAll());
          }
        });
        return true;
      },
      [](Napi::Env env, bool /*saved*/) { return env.Undefined(); });
}

Napi::Value describeReader(Napi::Env env, const ContainerReader& reader) {
  Napi::Object result = Napi::Object::New(env);
  result["version"] = reader.version();
  result["header"] = reader.header();
  result["reader"] = wrap(env, reader);
  return result;
}

Napi::Value openFile(Call call) {
  return runAsync(
      call[2],
      [path = toText(call[0]), mapped = call[1].ToBoolean().Value()](const Job& /*job*/) {
        return ContainerReader(path, mapped);
      },
      describeReader);
}

Napi::Value openBytes(Call call) {
  return describeReader(call.Env(), ContainerReader(viewOfAny(call[0]).bytes));
}

Napi::Value readSections(Call call) {
  const auto entries = call[1].As<Napi::Array>();
  std::vector<std::string> names;
  std::vector<size_t> lengths;
  for (uint32_t i = 0; i < entries.Length(); ++i) {
    names.push_back(toText(field(entries[i], "name")));
    lengths.push_back(toSize(field(entries[i], "bytes")));
  }
  return runAsync(
      call[2],
      [reader = take<ContainerReader>(call[0]), names, lengths](const Job& job) {
        Sections sections;
        for (size_t i = 0; Region & region : reader->sections(lengths, job))
          sections.all()[names[i++]] = {std::move(region)};
        return sections;
      },
      wrap<Sections>);
}

Napi::Value lengthOfSection(Call call) {
  return toNumber(call.Env(), unwrap<Sections>(call[0])->get(toText(call[1]).c_str()).size());
}

Napi::Value copyFromSection(Call call) {
  const std::span<uint8_t> target = viewOfAny(call[3]).bytes;
  const Region part =
      unwrap<Sections>(call[0])->get(toText(call[1]).c_str()).slice(toSize(call[2]), target.size());
  std::ranges::copy(part.readAll(), target.begin());
  return {};
}

Napi::Value checksumOf(Call call) {
  const std::span<uint8_t> bytes = viewOf<uint8_t>(call[0]);
  return Napi::BigInt::New(call.Env(), checksum(bytes, toSize(call[1])));
}

}  // namespace

void registerStorage(Napi::Object exports) {
  define(exports, "createSection", createSection);
  define(exports, "extendSection", extendSection);
  define(exports, "sectionLength", sectionLength);
  define(exports, "saveFile", saveFile);
  define(exports, "encodeFile", encodeFile);
  define(exports, "replaceFile", replaceWithBytes);
  define(exports, "openFile", openFile);
  define(exports, "openBytes", openBytes);
  define(exports, "readSections", readSections);
  define(exports, "lengthOfSection", lengthOfSection);
  define(exports, "copyFromSection", copyFromSection);
  define(exports, "checksum", checksumOf);
}

}  // namespace nbnn::binding
