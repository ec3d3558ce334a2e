#include "binding/index.h"

#include "binding/drafts.h"
#include "binding/options.h"
#include "collection/collection.h"
#include "collection/format1.h"
#include "collection/tune.h"

namespace nbnn::binding {
namespace {

// Even an empty index takes some memory.
constexpr size_t kBytesOfEmpty = 2048;

Napi::Value nothing(Napi::Env env, bool /*done*/) { return env.Undefined(); }

Napi::Value weighIndex(Call call) {
  Handle& handle = handleOf(call[0], typeid(Collection));
  reportBytes(call.Env(), handle, kBytesOfEmpty + stateOf(call[0])->bytes());
  return {};
}

Napi::Value wrapIndex(Napi::Env env, const std::shared_ptr<Collection>& index) {
  return newHandle(env, index, typeid(Collection));
}

Napi::Value createIndex(Call call) {
  State state;
  state.config = toConfig(call[0]);
  return wrapIndex(call.Env(), std::make_shared<Collection>(std::move(state), toSize(call[1])));
}

Napi::Value openIndex(Call call) {
  return runAsync(
      call[3],
      [path = toText(call[0]), isReadOnly = call[1].ToBoolean().Value(),
       config = call[2].IsUndefined() ? std::nullopt
                                      : std::optional(toConfig(call[2]))](const Job& job) {
        auto folder = std::make_unique<Folder>(path, isReadOnly, config);
        State state = folder->catchUp(nullptr, job);
        return std::make_shared<Collection>(std::move(state), job.threads, std::move(folder));
      },
      wrapIndex);
}

Napi::Value loadIndex(Call call) {
  return runAsync(
      call[2],
      [sections = unwrap<Sections>(call[0])->prefixed(toText(call[1]))](const Job& job) {
        return std::make_shared<Collection>(State::load(sections), job.threads);
      },
      wrapIndex);
}

Napi::Value importFormat1(Call call) {
  const Napi::Value stored = call[2], tuned = field(stored, "tuning");
  State state;
  state.config = toConfig(field(stored, "options"));
  if (!tuned.IsUndefined()) {
    state.tuning = {toPlan(field(tuned, "plan")), toSize(field(tuned, "size"))};
    std::ranges::copy(viewOf<float>(field(tuned, "leastReach")).first(2), state.tuning.leastReach);
  }
  return runAsync(
      call[4],
      [sections = unwrap<Sections>(call[0])->prefixed(toText(call[1])), state,
       draft = take<Draft>(call[3]), organized = toSize(field(stored, "organized")),
       nextId = toDouble(field(stored, "nextId"))](const Job& job) mutable {
        draft->change.rows = liveRowsOfFormat1(state.config.space(), organized, sections, job);
        apply(state, draft->change, {}, job);
        state.nextId = std::max(state.nextId, nextId);
        return std::make_shared<Collection>(std::move(state), job.threads);
      },
      wrapIndex);
}

Napi::Value exportIndex(Call call) {
  return runAsync(
      call[1],
      [state = stateOf(call[0])](const Job& job) {
        Sections sections;
        cleaned(*state, job).save(sections);
        return sections;
      },
      [](Napi::Env env, const Sections& sections) {
        Napi::Object result = Napi::Object::New(env);
        for (const auto& [name, pieces] : sections.all()) result[name] = wrap(env, pieces);
        return result;
      });
}

Napi::Value snapshot(Call call) { return wrap(call.Env(), stateOf(call[0])); }

Napi::Value releaseSnapshot(Call call) {
  constexpr size_t kLeastSlowToFree = 8 << 20;
  StatePtr state = std::move(*take<StatePtr>(call[0]));
  const auto isLastHolder = [](const Segment& segment) {
    return segment.vectors.use_count() == 1 && segment.vectors->bytes() > kLeastSlowToFree;
  };
  if (state.use_count() == 1 && std::ranges::any_of(state->segments, isLastHolder))
    discard(call.Env(), std::move(state));
  return {};
}

Napi::Value indexSize(Call call) { return toNumber(call.Env(), stateOf(call[0])->size()); }

Napi::Value indexConfig(Call call) { return describe(call.Env(), stateOf(call[0])->config); }

Napi::Value indexStats(Call call) {
  const Napi::Env env = call.Env();
  const StatePtr state = stateOf(call[0]);
  const IndexedVectors* main = state->segments.empty() ? nullptr : state->segments[0].vectors.get();
  // Too few vectors for a structure are scanned, whatever the type.
  const bool isPlanned =
      main == nullptr || (main->plan.type == 0 && state->config.plan.type != Config::kAuto);
  Napi::Object stats = describe(
      env, isPlanned ? choosePlan(state->config, state->tuning, state->size()) : main->plan);
  stats["size"] = toNumber(env, state->size());
  stats["removed"] = toNumber(env, state->removedCount());
  stats["segments"] = toNumber(env, state->segments.size());
  size_t bytes = state->bytes();
  for (const Segment& segment : state->segments) bytes += segment.memo->bytes();
  stats["bytes"] = toNumber(env, bytes);
  stats["codeDimensions"] = toNumber(
      env, main != nullptr ? main->quantizer.codeSpace().dimensions : state->config.dimensions);
  const double reach = main != nullptr ? main->calibrations.open.few.reach : -1;
  const size_t checks = state->config.checks;
  if (checks == 0 && reach >= 0) {
    stats["reach"] = reach;
  } else {
    stats["checks"] = checks > 0 && checks < kMaxSlots ? static_cast<double>(checks) : INFINITY;
  }
  return stats;
}

Napi::Value isQuickWrite(Call call) {
  Draft& draft = *unwrap<Draft>(call[1]);
  draft.change.rows = draft.finishedRows();
  return Napi::Boolean::New(call.Env(), unwrap<Collection>(call[0])->isQuick(draft.change));
}

Napi::Value write(Call call) {
  const auto drafts = call[1].As<Napi::Array>();
  const auto changes = std::make_shared<std::vector<Change>>();
  for (uint32_t i = 0; i < drafts.Length(); ++i) {
    const std::shared_ptr<Draft> draft = take<Draft>(drafts[i]);
    draft->change.rows = draft->finishedRows();
    changes->push_back(std::move(draft->change));
  }
  return runAsync(
      call[2],
      [index = unwrap<Collection>(call[0]), changes](const Job& job) {
        return index->write(*changes, job);
      },
      [](Napi::Env env, const std::vector<Collection::Result>& results) {
        Napi::Array list = Napi::Array::New(env);
        uint32_t length = 0;
        for (const Collection::Result& result : results) {
          const auto* outcome = std::get_if<Outcome>(&result);
          list[length++] = outcome != nullptr
                               ? toNumber(env, outcome->removed + outcome->edited)
                               : toJavaScript(env, std::get<std::exception_ptr>(result)).Value();
          list[length++] = outcome != nullptr ? outcome->firstId : 0;
        }
        return list;
      });
}

template <void (Collection::*Work)(const Job&)>
Napi::Value perform(Call call) {
  return runAsync(
      call[1],
      [index = Work == &Collection::close ? take<Collection>(call[0])
                                          : unwrap<Collection>(call[0])](const Job& job) {
        (*index.*Work)(job);
        return true;
      },
      nothing);
}

Napi::Value tryPlanOn(Call call) {
  return runAsync(
      call[5],
      [index = unwrap<Collection>(call[0]), plan = toPlan(call[1]), recall = toDouble(call[2]),
       queries = unwrap<Draft>(call[3])->finishedRows(),
       adopts = call[4].ToBoolean().Value()](const Job& job) {
        Candidate candidate;
        const auto build = [&](const State& state) {
          return (candidate = tryPlan(state, plan, recall, queries, job)).state;
        };
        adopts ? index->replace(build, job) : void(build(*index->state()));
        const size_t bytes = std::exchange(candidate.state.segments, {})[0].vectors->bytes();
        return std::pair(std::move(candidate), bytes);
      },
      [](Napi::Env env, const std::pair<Candidate, size_t>& tried) {
        const auto& [candidate, bytes] = tried;
        Napi::Object result = describe(env, candidate.state.tuning.plan);
        result["recall"] = candidate.recall;
        result["checks"] = std::ceil(candidate.examined);
        result["queriesPerSecond"] = candidate.queriesPerSecond;
        result["buildSeconds"] = candidate.buildSeconds;
        result["bytes"] = toNumber(env, bytes);
        return result;
      });
}

}  // namespace

StatePtr stateOf(Napi::Value source) {
  const Handle* handle = Handles::find(source);
  if (handle == nullptr || *handle->type != typeid(Collection)) return *unwrap<StatePtr>(source);
  return static_cast<Collection*>(handle->object.get())->state();
}

StatePtr searchedState(Napi::Value source) {
  StatePtr state = stateOf(source);
  if (!*state->wasSearched) *state->wasSearched = true;
  return state;
}

void registerIndex(Napi::Object exports) {
  define(exports, "createIndex", createIndex);
  define(exports, "openIndex", openIndex);
  define(exports, "loadIndex", loadIndex);
  define(exports, "importFormat1", importFormat1);
  define(exports, "exportIndex", exportIndex);
  define(exports, "weighIndex", weighIndex);
  define(exports, "snapshot", snapshot);
  define(exports, "releaseSnapshot", releaseSnapshot);
  define(exports, "indexSize", indexSize);
  define(exports, "indexConfig", indexConfig);
  define(exports, "indexStats", indexStats);
  define(exports, "isQuickWrite", isQuickWrite);
  define(exports, "write", write);
  define(exports, "compact", perform<&Collection::compact>);
  define(exports, "refresh", perform<&Collection::refresh>);
  define(exports, "close", perform<&Collection::close>);
  define(exports, "tryPlan", tryPlanOn);
}

}  // namespace nbnn::binding
