// Exports that merge, on the host, what devices have sorted or selected in pieces.
#include <initializer_list>
#include <vector>

#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/values.h"
#include "common/error.h"
#include "common/host_memory.h"
#include "out_of_core/merge_runs.h"
#include "out_of_core/merge_topk.h"

namespace hipsort::binding {
namespace {

// The named members of each object in a list. Getters can run here, so it comes before any pointer
// is taken.
std::vector<std::vector<Napi::Value>> readRecords(Napi::Value list, std::string_view name,
                                                  std::initializer_list<const char*> members) {
  if (!list.IsArray()) failType(name, "an array", list);
  std::vector<std::vector<Napi::Value>> records;
  for (uint32_t i = 0, count = list.As<Napi::Array>().Length(); i < count; ++i) {
    const Napi::Value record = list.As<Napi::Array>().Get(i);
    if (!record.IsObject()) failType(concat(name, "[", i, "]"), "an object", record);
    auto& values = records.emplace_back();
    for (const char* member : members) values.push_back(record.As<Napi::Object>().Get(member));
  }
  return records;
}

size_t readCount(Napi::Value value, std::string_view name, size_t most) {
  return checkedCount(name, readNumber(value, name), most, "the most that fits");
}

template <class Element = std::byte>
Element* readElements(Napi::Value value, std::string_view name, DType dtype, size_t length) {
  const View view = readTypedArray(value, name, dtype);
  requireLength(view, length);
  return view.as<Element>();
}

Order readMergeOrder(Napi::Value descending, Napi::Value nanLast) {
  return {readBoolean(descending, "descending", false), readBoolean(nanLast, "nanLast", false)};
}

// Takes (runs, dtype, descending, nanLast, taken, count, keys, positions). The last two are the
// whole merge's, and each step goes on where `taken` says that the last one stopped.
Napi::Value mergeRunsStep(const Napi::CallbackInfo& info) {
  const auto runs = readRecords(info[0], "runs", {"keys", "positions", "start"});
  checkedCount("the number of runs", static_cast<double>(runs.size()), kMostRuns, "for one merge");
  RunMergeStep step{{}, readDType(info[1], "dtype"), readMergeOrder(info[2], info[3]), 0, {}, {}};
  auto* taken = readElements<double>(info[4], "taken", DType::Float64, runs.size());
  const bool withPositions = !info[7].IsUndefined();
  size_t done = 0;
  size_t total = 0;
  for (const auto& run : runs) {
    const View keys = readTypedArray(run[0], "a run's keys", step.dtype);
    const size_t length = keys.shape.length();
    step.runs.push_back(
        {keys.data,
         withPositions ? readElements<uint32_t>(run[1], "a run's positions", DType::Uint32, length)
                       : nullptr,
         withPositions ? static_cast<uint32_t>(readCount(run[2], "start", UINT32_MAX)) : 0, length,
         checkedCount("taken", taken[step.runs.size()], length, "the run's length")});
    done += step.runs.back().taken;
    total += length;
  }
  step.count = readCount(info[5], "count", total - done);
  const auto readOutput = [&](Napi::Value value, std::string_view name, DType dtype) -> void* {
    if (value.IsUndefined()) return nullptr;
    const View output = readTypedArray(value, name, dtype);
    checkedCount("the step's end", static_cast<double>(done + step.count), output.shape.length(),
                 name);
    if (done == 0) preferHugePages(output.data, output.bytes());
    faultAhead({output.as<std::byte>(), output.bytes()}, done * bytesOf(dtype),
               (done + step.count) * bytesOf(dtype));
    return output.as<std::byte>() + done * bytesOf(dtype);
  };
  step.keys = readOutput(info[6], "keys", step.dtype);
  step.positions = static_cast<uint32_t*>(readOutput(info[7], "positions", DType::Uint32));
  mergeRuns(step);
  for (const SortedRun& run : step.runs) *taken++ = static_cast<double>(run.taken);
  return info.Env().Undefined();
}

// Takes (parts, dtype, largest, nanLast, rows, values, indices), and fills the last two.
Napi::Value mergeTopkParts(const Napi::CallbackInfo& info) {
  const auto parts = readRecords(info[0], "parts", {"values", "indices", "start"});
  const DType dtype = readDType(info[1], "dtype");
  const size_t rows = readCount(info[4], "rows", Shape::kMaxLength);
  const View values = readTypedArray(info[5], "values", dtype);
  if (rows == 0) return info.Env().Undefined();
  const size_t k = values.shape.length() / rows;
  TopkMerge merge{{},
                  dtype,
                  readMergeOrder(info[2], info[3]),
                  rows,
                  k,
                  values.data,
                  readElements<double>(info[6], "indices", DType::Float64, rows * k)};
  size_t width = 0;
  for (const auto& part : parts) {
    const View indices = readTypedArray(part[1], "a part's indices", std::nullopt);
    const size_t length = indices.shape.length();
    merge.parts.push_back({readElements(part[0], "a part's values", dtype, length), indices.data,
                           indices.dtype, length / rows,
                           readCount(part[2], "start", Shape::kMaxLength)});
    width += length / rows;
  }
  checkedCount("k", static_cast<double>(k), width, "what the parts hold together");
  mergeTopk(merge);
  return info.Env().Undefined();
}

}  // namespace

void defineOutOfCore(Napi::Object exports) {
  define(exports, "mergeRuns", mergeRunsStep);
  define(exports, "mergeTopk", mergeTopkParts);
}

}  // namespace hipsort::binding
