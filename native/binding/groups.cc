#include "binding/drafts.h"
#include "binding/index.h"
#include "binding/search.h"
#include "collection/group_search.h"
#include "collection/knn_graph.h"

namespace nbnn::binding {
namespace {

// The most cost of a GroupSearch that runs on the calling thread: a few hundred microseconds.
constexpr double kMostInline = 1e8;

// The first job makes the search, since dividing the vectors into groups can take long.
struct Pending {
  std::function<std::unique_ptr<GroupSearch>()> make;
  bool withMetadata;
  std::unique_ptr<GroupSearch> made;

  GroupSearch& search() {
    if (!made) made = make();
    return *made;
  }
};

std::string keyOf(Napi::Value encoded) {
  ByteReader reader(viewOf<uint8_t>(encoded));
  return std::string(readValue(reader).body);
}

// The result of a plain search, and then each group's value.
ByteVector encodeGroups(const GroupSearch& search, bool withMetadata) {
  Neighbours nearest{{}, {}, {}, search.work()};
  nearest.slots.reserve(search.results().size());
  nearest.distances.reserve(search.results().size());
  for (const GroupSearch::Result& result : search.results()) {
    nearest.slots.push_back(result.nearest);
    nearest.distances.push_back(result.distance);
  }
  ByteVector bytes = encodeResult(search.state(), nearest, withMetadata);
  for (const GroupSearch::Result& result : search.results())
    appendValue(bytes, search.grouping().valueOf(result.group));
  return bytes;
}

Napi::Value searchGroupsAtOnce(Call call) {
  const StatePtr state = searchedState(call[0]);
  const std::string key = keyOf(call[2]);
  Matrix query(1, state->config.space().rowBytes());
  if (writeValues(state->config.space(), call[1], query, 0) || !Grouping::isQuick(*state, key))
    return {};
  GroupSearch search(state, query, key, requestAt(call, 3), filterAt(call, 7));
  if (!search.searchOne(kMostInline, {})) return {};
  return deliver(encodeGroups(search, call[9].ToBoolean()), call[10]);
}

Napi::Value createGroupSearch(Call call) {
  const auto make = [state = searchedState(call[0]), queries = take<Draft>(call[1])->finishedRows(),
                     key = keyOf(call[2]), request = requestAt(call, 3),
                     filter = filterAt(call, 7)] {
    require(queries.count() > 0, "there are no queries");
    return std::make_unique<GroupSearch>(state, queries, key, request, filter);
  };
  return wrap(call.Env(), Pending{make, call[9].ToBoolean(), nullptr});
}

Napi::Value groupNeighbours(Call call) {
  return runAsync(
      call[2],
      [pending = unwrap<Pending>(call[0]), width = toSize(call[1])](const Job& job) {
        return pending->search().neighbours(width, job);
      },
      [](Napi::Env env, const std::optional<GroupSearch::Table>& table) -> Napi::Value {
        if (!table) return env.Undefined();
        Napi::Object result = Napi::Object::New(env);
        result["distances"] = toArray(env, table->distances);
        result["classes"] = toArray(env, table->groups);
        result["classCount"] = toNumber(env, table->groupCount);
        result["meanSize"] = table->meanSize;
        return result;
      });
}

Napi::Value measureGroups(Call call) {
  return runAsync(
      call[2],
      [pending = unwrap<Pending>(call[0]), numbers = copyOf<uint32_t>(call[1])](const Job& job) {
        GroupSearch& search = pending->search();
        search.measure(numbers, job);
        std::vector<uint32_t> turns;
        for (const GroupSearch::Result& result : search.kept()) turns.push_back(result.turn);
        return turns;
      },
      [](Napi::Env env, const std::vector<uint32_t>& turns) { return toArray(env, turns); });
}

Napi::Value finishGroupSearch(Call call) {
  return runAsync(
      call[1],
      [pending = unwrap<Pending>(call[0])](const Job& job) {
        GroupSearch& search = pending->search();
        search.queryCount() == 1 ? void(search.searchOne(INFINITY, job)) : search.scan(job);
        return true;
      },
      [](Napi::Env env, bool /*isDone*/) { return env.Undefined(); });
}

Napi::Value groupResults(Call call) {
  Pending& pending = *unwrap<Pending>(call[0]);
  return deliver(encodeGroups(pending.search(), pending.withMetadata), call[1]);
}

Napi::Value findKnnGraph(Call call) {
  return runAsync(
      call[5],
      [state = searchedState(call[0]), request = requestAt(call, 1)](const Job& job) {
        return encodeResults(*state, knnGraph(*state, request, job), false);
      },
      wrap<Sections>);
}

}  // namespace

void registerGroups(Napi::Object exports) {
  define(exports, "searchGroupsAtOnce", searchGroupsAtOnce);
  define(exports, "createGroupSearch", createGroupSearch);
  define(exports, "groupNeighbours", groupNeighbours);
  define(exports, "measureGroups", measureGroups);
  define(exports, "finishGroupSearch", finishGroupSearch);
  define(exports, "groupResults", groupResults);
  define(exports, "knnGraph", findKnnGraph);
}

}  // namespace nbnn::binding
