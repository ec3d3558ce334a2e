// All that reads an index. Ids and metadata go back as lib/search/values.ts reads them.
#include "binding/search.h"

#include "binding/drafts.h"
#include "binding/index.h"

namespace nbnn::binding {

// A synchronous search takes these as arguments, since reading a property costs as much as
// measuring fifty distances.
Request requestAt(Call call, size_t first) {
  const double checks = toDouble(call[first + 2]);
  return {static_cast<size_t>(std::min<double>(toDouble(call[first]), kMaxSlots)),
          toDouble(call[first + 1]),
          checks >= kMaxSlots ? Effort::kEverything : static_cast<size_t>(checks),
          toDouble(call[first + 3])};
}

static std::shared_ptr<const Where> whereOf(Napi::Value value) {
  return value.IsUndefined() ? nullptr : std::make_shared<Where>(viewOf<uint8_t>(value));
}

// The draft, if there is one, lists ids or positions.
Filter filterAt(Call call, size_t first) {
  Filter filter{whereOf(call[first]), {}, {}};
  if (call[first + 1].IsUndefined()) return filter;
  const std::shared_ptr<Draft> draft = take<Draft>(call[first + 1]);
  filter.ids = std::move(draft->change.lists[Change::kIds]);
  filter.positions = std::move(draft->positions);
  return filter;
}

namespace {

Value metadataAt(const State& state, Place place) {
  const std::string_view document = (*state.segments[place.segment].metadata)[place.slot];
  return document == kNoDocument ? Value{} : documentOf(document);
}

Id idAt(const State& state, size_t position) {
  const Place place = state.placeOf(position);
  return (*state.segments[place.segment].ids)[place.slot];
}

// The look-ups come first, so that their cache misses overlap.
template <typename ValueAt>
void appendEach(ByteVector& target, std::span<const uint32_t> positions, ValueAt valueAt) {
  constexpr size_t kTogether = 16;
  Value values[kTogether];
  for (size_t first = 0; first < positions.size(); first += kTogether) {
    const size_t count = std::min(kTogether, positions.size() - first);
    for (size_t i = 0; i < count; ++i)
      __builtin_prefetch((values[i] = valueAt(positions[first + i])).body.data());
    for (size_t i = 0; i < count; ++i) appendValue(target, values[i]);
  }
}

void appendIds(ByteVector& target, const State& state, std::span<const uint32_t> positions) {
  if (state.hasTextIds())
    return appendEach(target, positions, [&](uint32_t position) { return idAt(state, position); });
  const size_t start = target.size();
  target.resize(start + positions.size() * sizeof(double));
  for (size_t i = 0; i < positions.size(); ++i) {
    const double id = idAt(state, positions[i]).number;
    std::memcpy(&target[start + i * sizeof id], &id, sizeof id);
  }
}

void appendMetadata(ByteVector& target, const State& state, std::span<const uint32_t> positions) {
  appendEach(target, positions,
             [&](uint32_t position) { return metadataAt(state, state.placeOf(position)); });
}

}  // namespace

// Small results go into `shared`, since a new typed array costs as much as a fifth of a search.
Napi::Value deliver(const ByteVector& bytes, Napi::Value shared) {
  const std::span<uint8_t> target = viewOf<uint8_t>(shared);
  if (bytes.size() > target.size()) return toArray(shared.Env(), bytes);
  std::ranges::copy(bytes, target.begin());
  return shared;
}

// Its count, whether ids are text, and the work; then distances, ids and perhaps metadata.
ByteVector encodeResult(const State& state, const Neighbours& found, bool withMetadata) {
  ByteVector bytes;
  bytes.reserve(64 + 48 * found.slots.size());
  for (const size_t number : {found.slots.size(), size_t{state.hasTextIds()}, found.work.examined,
                              found.work.reranked, found.work.scans}) {
    appendPlain(bytes, static_cast<double>(number));
  }
  appendBytes(bytes, {reinterpret_cast<const uint8_t*>(found.distances.data()),
                      found.distances.size() * sizeof(double)});
  appendIds(bytes, state, found.slots);
  if (withMetadata) appendMetadata(bytes, state, found.slots);
  return bytes;
}

Sections encodeResults(const State& state, Neighbours found, bool withMetadata) {
  std::vector<uint32_t> offsets(found.counts.size() + 1);
  std::partial_sum(found.counts.begin(), found.counts.end(), offsets.begin() + 1);
  ByteVector ids, metadata;
  appendIds(ids, state, found.slots);
  if (withMetadata) appendMetadata(metadata, state, found.slots);
  Sections results;
  results.put("offsets", adopted(std::move(offsets)));
  results.put("distances", adopted(std::move(found.distances)));
  results.put(state.hasTextIds() ? "texts" : "numbers", adopted(std::move(ids)));
  results.put("metadata", adopted(std::move(metadata)));
  if (state.hasTextIds()) results.putValue("are-texts", true);
  results.put("work", adopted(std::vector<double>{static_cast<double>(found.work.examined),
                                                  static_cast<double>(found.work.reranked),
                                                  static_cast<double>(found.work.scans)}));
  return results;
}

namespace {

Napi::Value searchOne(Call call) {
  const StatePtr state = searchedState(call[0]);
  const Filter filter = filterAt(call, 7);
  Matrix query(1, state->config.space().rowBytes());
  if (writeValues(state->config.space(), call[1], query, 0)) return {};
  const Neighbours found = search(*state, query, requestAt(call, 3), filter, {});
  return deliver(encodeResult(*state, found, call[9].ToBoolean()), call[2]);
}

// The results stay in native memory, for JavaScript to copy a piece at a time.
Napi::Value searchMany(Call call) {
  const auto drafts = call[1].As<Napi::Array>();
  std::vector<Matrix> batches;
  for (uint32_t i = 0; i < drafts.Length(); ++i)
    batches.push_back(take<Draft>(drafts[i])->finishedRows());
  return runAsync(
      call[9],
      [state = searchedState(call[0]), batches, request = requestAt(call, 2),
       filter = std::make_shared<Filter>(filterAt(call, 6)),
       withMetadata = call[8].ToBoolean().Value()](const Job& job) {
        Matrix queries(0, state->config.space().rowBytes());
        for (const Matrix& batch : batches) queries = queries.followedBy(batch);
        return encodeResults(*state, search(*state, queries, request, *filter, job), withMetadata);
      },
      wrap<Sections>);
}

std::optional<Place> findAt(Call call, const State& state) {
  if (call[1].IsNumber()) return state.find({Tag::kNumber, toDouble(call[1]), {}});
  ByteReader reader(viewOf<uint8_t>(call[1]));
  return state.find(readValue(reader));
}

Napi::Value hasId(Call call) {
  return Napi::Boolean::New(call.Env(), findAt(call, *stateOf(call[0])).has_value());
}

Napi::Value readVector(Call call) {
  const StatePtr state = stateOf(call[0]);
  const Space space = state->config.space();
  const std::optional<Place> place = findAt(call, *state);
  const std::span<uint8_t> target = viewOfAny(call[2]).bytes;
  require(target.size() == space.dimensions * valueBytes(space.type),
          "the array has the wrong length");
  if (place)
    readRow(space, state->segments[place->segment].vectors->read({&place->slot, 1}, {})[0],
            target.data());
  return Napi::Boolean::New(call.Env(), place.has_value());
}

Napi::Value readMetadata(Call call) {
  const StatePtr state = stateOf(call[0]);
  const std::optional<Place> place = findAt(call, *state);
  ByteVector bytes;
  appendValue(bytes, place ? metadataAt(*state, *place) : Value{});
  return deliver(bytes, call[2]);
}

Napi::Value countWhere(Call call) {
  return toNumber(call.Env(), countMatching(*stateOf(call[0]), *whereOf(call[1])));
}

Napi::Value describeIds(Napi::Env env, const State& state, const std::vector<uint32_t>& positions) {
  ByteVector bytes;
  appendIds(bytes, state, positions);
  Napi::Object result = Napi::Object::New(env);
  result["count"] = toNumber(env, positions.size());
  result["areTexts"] = state.hasTextIds();
  result["ids"] = toArray(env, bytes);
  return result;
}

Napi::Value listIds(Call call) {
  const StatePtr state = stateOf(call[0]);
  return describeIds(call.Env(), *state, livePositions(*state, whereOf(call[1]).get()));
}

Napi::Value listIdsFrom(Call call) {
  return describeIds(call.Env(), *stateOf(call[0]), countFrom(toSize(call[1]), toSize(call[2])));
}

Napi::Value listSegments(Call call) {
  Napi::Array segments = Napi::Array::New(call.Env());
  const StatePtr state = stateOf(call[0]);
  for (const Segment& segment : state->segments) {
    Napi::Object entry = Napi::Object::New(call.Env());
    entry["serial"] = toNumber(call.Env(), segment.serial);
    entry["size"] = toNumber(call.Env(), segment.size());
    const std::span<const uint64_t> words =
        segment.removed ? segment.removed->words() : std::span<const uint64_t>();
    entry["removed"] = toArray<uint8_t>(
        call.Env(), {reinterpret_cast<const uint8_t*>(words.data()), words.size_bytes()});
    segments[segments.Length()] = entry;
  }
  return segments;
}

}  // namespace

void registerSearch(Napi::Object exports) {
  define(exports, "searchOne", searchOne);
  define(exports, "searchMany", searchMany);
  define(exports, "hasId", hasId);
  define(exports, "readVector", readVector);
  define(exports, "readMetadata", readMetadata);
  define(exports, "countWhere", countWhere);
  define(exports, "listIds", listIds);
  define(exports, "listIdsFrom", listIdsFrom);
  define(exports, "listSegments", listSegments);
}

}  // namespace nbnn::binding
