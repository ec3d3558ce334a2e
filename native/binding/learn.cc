#include "binding/support.h"
#include "encode/fisher.h"
#include "learn/gmm.h"
#include "learn/gram.h"
#include "learn/svm.h"

namespace nbnn::binding {
namespace {

Napi::Value toFloats(Napi::Env env, const std::vector<float>& values) {
  return toArray(env, values);
}

Napi::Value wrapTable(Napi::Env env, const Table& table) {
  const Napi::Value handle = wrap(env, table);
  reportBytes(env, handleOf(handle, typeid(Table)), table.bytes());
  return handle;
}

Table tableOf(Napi::Value value) { return *unwrap<Table>(value); }

Napi::Value createTable(Call call) {
  return wrapTable(call.Env(), Table(toSize(call[0]), toSize(call[1])));
}

Napi::Value appendToTable(Call call) {
  unwrap<Table>(call[0])->append(viewOf<float>(call[1]));
  return {};
}

Napi::Value readTable(Call call) {
  const Table table = tableOf(call[0]);
  const size_t dimensions = table.dimensions();
  const Napi::Value result = newArray(call.Env(), napi_float32_array, table.count() * dimensions);
  float* values = viewOf<float>(result).data();
  for (size_t i = 0; i < table.count(); ++i) {
    std::copy_n(table.row(i), dimensions, values + i * dimensions);
  }
  return result;
}

Napi::Value gramOfTables(Call call) {
  const bool intersect = call[2].As<Napi::String>().Utf8Value() == "intersection";
  return runAsync(
      call[3],
      [a = tableOf(call[0]), b = tableOf(call[1]), intersect](const Job& job) {
        return gramMatrix(a, b, intersect ? Kernel::kIntersection : Kernel::kLinear, job);
      },
      toFloats);
}

Napi::Value combineTableRows(Call call) {
  return runAsync(
      call[2],
      [table = tableOf(call[0]), factors = copyOf<float>(call[1])](const Job& job) {
        return combineRows(table, factors, job);
      },
      wrapTable);
}

Napi::Value solveSvmProblem(Call call) {
  SvmProblem problem{.samples = tableOf(field(call[0], "samples")),
                     .isGram = field(call[0], "isGram").ToBoolean(),
                     .classes = copyOf<uint32_t>(field(call[0], "classes")),
                     .classCount = toSize(field(call[0], "classCount")),
                     .costs = copyOf<double>(field(call[0], "costs")),
                     .margins = copyOf<double>(field(call[0], "margins")),
                     .tolerance = toDouble(field(call[0], "tolerance")),
                     .seed = toSize(field(call[0], "seed"))};
  return runAsync(
      call[1], [problem = std::move(problem)](const Job& job) { return solveSvm(problem, job); },
      toFloats);
}

Napi::Value createMixture(Call call) {
  return wrap(call.Env(),
              Mixture(viewOf<float>(call[0]), viewOf<float>(call[1]), viewOf<float>(call[2])));
}

Napi::Value mixtureExpectation(Call call) {
  return runAsync(
      call[2],
      [mixture = unwrap<Mixture>(call[0]), points = tableOf(call[1])](const Job& job) {
        return expectation(*mixture, points, job);
      },
      [](Napi::Env env, const Expectation& sums) -> Napi::Value {
        Napi::Object result = Napi::Object::New(env);
        result.Set("masses", toArray(env, sums.masses));
        result.Set("first", toArray(env, sums.first));
        result.Set("second", toArray(env, sums.second));
        result.Set("logLikelihood", sums.logLikelihood);
        return result;
      });
}

Napi::Value encodeFisher(Call call) {
  return runAsync(
      call[4],
      [mixture = unwrap<Mixture>(call[0]), points = copyOf<float>(call[1]),
       cells = copyOf<uint32_t>(call[2]), levels = toSize(call[3])](const Job& job) {
        return fisherVector(*mixture, points, cells, levels, job);
      },
      toFloats);
}

}  // namespace

void registerLearn(Napi::Object exports) {
  define(exports, "createTable", createTable);
  define(exports, "appendToTable", appendToTable);
  define(exports, "readTable", readTable);
  define(exports, "gramMatrix", gramOfTables);
  define(exports, "combineRows", combineTableRows);
  define(exports, "solveSvm", solveSvmProblem);
  define(exports, "createMixture", createMixture);
  define(exports, "expectation", mixtureExpectation);
  define(exports, "fisherVector", encodeFisher);
}

}  // namespace nbnn::binding
