#include "binding/drafts.h"

#include "binding/index.h"

namespace nbnn::binding {
namespace {

constexpr size_t kLeastWeighed = 64 << 10;

Napi::Value createDraft(Call call) {
  const Config config = stateOf(call[0])->config;
  const size_t capacity = toSize(call[1]);
  require(capacity <= kMaxSlots, "too many rows");
  return wrap(call.Env(), Draft{config.space(),
                                call[2].ToBoolean() && config.rowStorage() == Storage::kFloat16,
                                {{capacity, config.space().rowBytes()}, {}},
                                0,
                                {}});
}

Napi::Value draftRows(Call call) {
  Draft& draft = *unwrap<Draft>(call[0]);
  Matrix& rows = draft.change.rows;
  const size_t first = toSize(call[1]), count = toSize(call[2]);
  require(first <= draft.count && first + count <= rows.count(), "the values do not fit the rows");
  std::optional<BadValue> bad = writeValues(draft.space, call[3], rows, first);
  if (!bad && draft.isForHalves) bad = checkHalves(draft.space, rows, first, count);
  if (!bad) {
    draft.count = first + count;
    const size_t bytes = draft.count * rows.stride();
    if (bytes >= kLeastWeighed) reportBytes(call.Env(), handleOf(call[0], typeid(Draft)), bytes);
    return {};
  }
  Napi::Object result = Napi::Object::New(call.Env());
  result["position"] = toNumber(call.Env(), bad->position);
  result["fault"] = static_cast<int>(bad->fault);
  return result;
}

Napi::Value touchDraft(Call call) {
  return runAsync(
      call[1],
      [draft = unwrap<Draft>(call[0])](const Job& job) {
        Matrix& rows = draft->change.rows;
        uint8_t* unfilled = rows.writable(draft->count);
        parallelRanges(job, (rows.count() - draft->count) * rows.stride(), 4 << 20,
                       [&](size_t first, size_t end) {
                         for (size_t byte = first; byte < end; byte += kPageBytes)
                           unfilled[byte] = 0;
                       });
        return true;
      },
      [](Napi::Env env, bool /*done*/) { return env.Undefined(); });
}

Napi::Value draftValues(Call call) {
  const size_t list = toSize(call[1]);
  require(list < Change::kListCount, "there is no such list");
  unwrap<Draft>(call[0])->change.lists[list].append(
      viewOf<uint8_t>(call[2]).first(toSize(call[3])));
  return {};
}

Napi::Value draftPositions(Call call) {
  std::vector<uint32_t>& positions = unwrap<Draft>(call[0])->positions;
  const std::span<uint32_t> more = viewOf<uint32_t>(call[1]);
  positions.insert(positions.end(), more.begin(), more.end());
  return {};
}

}  // namespace

std::optional<BadValue> writeValues(const Space& space, Napi::Value values, Matrix& rows,
                                    size_t first) {
  const ArrayView view = viewOfAny(values);
  const auto write = [&]<typename Source>(Source /*kind*/) {
    return writeRows<Source>(
        space,
        {reinterpret_cast<const Source*>(view.bytes.data()), view.bytes.size() / sizeof(Source)},
        rows, first);
  };
  if (view.type == napi_float32_array) return write(float{});
  if (view.type == napi_float64_array) return write(double{});
  if (view.type == napi_int8_array) return write(int8_t{});
  require(view.type == napi_uint8_array, "a typed array has the wrong type");
  return write(uint8_t{});
}

void registerDrafts(Napi::Object exports) {
  define(exports, "createDraft", createDraft);
  define(exports, "draftRows", draftRows);
  define(exports, "touchDraft", touchDraft);
  define(exports, "draftValues", draftValues);
  define(exports, "draftPositions", draftPositions);
}

}  // namespace nbnn::binding
