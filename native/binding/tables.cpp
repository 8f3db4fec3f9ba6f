// The jobs of hipsort/arrow. lib/tables/memory/jobs.ts declares their arguments, and is their only
// caller: the selections and key ranges that it hands from one job to the next are trusted.
#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/table_job.h"
#include "binding/values.h"
#include "common/portable.h"
#include "tables/distinct_strings.h"
#include "tables/keys.h"
#include "tables/string_ranks.h"
#include "tables/take.h"
#include "tables/topk_rows.h"

namespace hipsort::binding::table_jobs {
namespace {

using tables::Buffer;
using tables::Position;
using tables::Rows;
using tables::Tasks;

size_t readSize(Napi::Value value, std::string_view name) {
  return static_cast<size_t>(readNumber(value, name));
}

// Calls visit(position, element) for each of an optional Array.
template <class Visit>
void forEachOf(Napi::Value value, const Visit& visit) {
  if (value.IsUndefined()) return;
  const auto list = value.As<Napi::Array>();
  for (uint32_t i = 0, length = list.Length(); i < length; ++i) visit(i, list.Get(i));
}

tables::Column readColumn(TableJob& job, Napi::Object given) {
  tables::Column column;
  column.name = readString(given.Get("name"), "name");
  column.layout = static_cast<tables::Layout>(
      readChoice(given.Get("layout"), "layout", {"fixed", "offsets", "views"}));
  column.width = readSize(given.Get("width"), "width");
  column.chunks.resize(readSize(given.Get("chunks"), "chunks"));

  const std::string what = "a buffer of column '" + column.name + "'";
  const auto readSizes = [&](const char* name, size_t tables::Chunk::* member) {
    forEachOf(given.Get(name), [&](size_t i, Napi::Value value) {
      column.chunks.at(i).*member = readSize(value, name);
    });
  };
  forEachOf(given.Get("values"), [&](size_t i, Napi::Value value) {
    column.chunks.at(i).values = job.buffer(value, what);
  });
  readSizes("firstBits", &tables::Chunk::firstBit);
  readSizes("firstTargets", &tables::Chunk::firstTarget);
  readSizes("targets", &tables::Chunk::targets);
  forEachOf(given.Get("buffers"), [&](size_t /*i*/, Napi::Value value) {
    column.buffers.push_back(job.buffer(value, what));
  });
  const bool pointsAtBytes = given.Get("targets").IsUndefined();
  forEachOf(given.Get("offsets"), [&](size_t i, Napi::Value value) {
    tables::Chunk& chunk = column.chunks.at(i);
    const Buffer offsets = job.buffer(value, what);
    const bool wide = offsets.dtype == DType::Int64;
    const auto length = static_cast<uint32_t>(offsets.bytes / (wide ? 8 : 4));
    chunk.offsets = {offsets.data, pointsAtBytes ? chunk.values.bytes : chunk.targets, length,
                     wide};
  });
  return column;
}

Rows readRows(TableJob& job, Napi::Value value) {
  const auto given = value.As<Napi::Object>();
  const auto selection = given.Get("selection").As<Napi::Object>();
  return {readColumn(job, given.Get("column").As<Napi::Object>()),
          {job.buffer(selection.Get("starts"), "starts").as<Position>(),
           job.buffer(selection.Get("offsets"), "offsets").as<int32_t>(),
           readSize(selection.Get("scale"), "scale")},
          job.buffer(given.Get("mask"), "mask")};
}

tables::Field readField(TableJob& job, Napi::Value value) {
  const auto given = value.As<Napi::Object>();
  return {readRows(job, given.Get("rows")),
          static_cast<tables::Reading>(readChoice(given.Get("reading"), "reading",
                                                  {"number", "bit", "days", "nanoseconds"})),
          readOptional(given.Get("dtype"), "dtype", readDType).value_or(DType::Uint64),
          readOptional(given.Get("at"), "at", readSize).value_or(0),
          readBoolean(given.Get("descending"), "descending", false),
          readBoolean(given.Get("nanFirst"), "nanFirst", false)};
}

size_t wordsFor(size_t bits) { return ceilDiv<size_t>(bits, 64); }

// Queues function(tasks, arguments...). One that returns nothing gives 0.
template <class Function, class... Arguments>
Napi::Value start(TableJob& job, Function function, Arguments... arguments) {
  return job.run([function, ... arguments = std::move(arguments)](const Tasks& tasks) -> size_t {
    if constexpr (std::is_void_v<decltype(function(tasks, arguments...))>) {
      function(tasks, arguments...);
      return 0;
    } else {
      return function(tasks, arguments...);
    }
  });
}

Napi::Value locateRows(const Napi::CallbackInfo& info) {
  TableJob job(info);
  const Buffer indices = job.buffer("indices");
  const auto firstRows = job.buffer("firstRows").as<int32_t>();
  const auto starts = job.output<Position>("starts", indices.length);
  return start(job, tables::locateRows, indices, firstRows, starts);
}

Napi::Value takeValues(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const Buffer values = job.outputBytes("values", rows.length() * rows.column.width);
  return start(job, tables::takeValues, std::move(rows), values.data);
}

Napi::Value takeBits(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto bits = job.output<uint64_t>("bits", wordsFor(rows.length()));
  return start(job, tables::takeBits, std::move(rows), bits);
}

Napi::Value takeExtents(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto starts = job.output<Position>("starts", rows.length());
  const auto offsets = job.output<int32_t>("offsets", rows.length() + 1);
  const auto wideOffsets = job.optionalOutput<int64_t>("wideOffsets", rows.length() + 1);
  const auto views = job.buffer("views").as<tables::StringView>();
  return start(job, tables::takeExtents, std::move(rows), views, starts, offsets, wideOffsets);
}

Napi::Value repointViews(const Napi::CallbackInfo& info) {
  TableJob job(info);
  const auto starts = job.buffer("starts").as<Position>();
  const auto views = job.output<tables::StringView>("views", starts.size());
  const auto offsets = job.buffer("offsets").as<int32_t>();
  return start(job, tables::repointViews, views, starts, offsets);
}

Napi::Value takeCodes(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto table = job.buffer("table").as<int32_t>();
  const auto nullCode = static_cast<int32_t>(readNumber(job["nullCode"], "nullCode"));
  const Buffer codes = job.outputBytes("codes", rows.length() * bytesOf(job.buffer("codes").dtype));
  const auto valid = job.optionalOutput<uint64_t>("valid", wordsFor(rows.length()));
  return start(job, tables::takeCodes, std::move(rows), table, nullCode, codes, valid);
}

Napi::Value takeUnionOffsets(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto typeIds = job.buffer("typeIds").as<int8_t>();
  const auto childTypeIds = job.buffer("childTypeIds").as<int32_t>();
  const auto offsets = job.output<int32_t>("offsets", rows.length());
  const auto starts = job.output<Position>("starts", rows.length());
  const auto counts = job.output<int32_t>("counts", childTypeIds.size());
  return start(job, tables::takeUnionOffsets, std::move(rows), typeIds, childTypeIds, offsets,
               starts, counts);
}

Napi::Value rankStrings(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto ranks = job.output<int32_t>("ranks", rows.length());
  return start(job, tables::rankStrings, std::move(rows), ranks);
}

Napi::Value findFirstEqual(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto firsts = job.output<int32_t>("firsts", rows.length());
  const size_t from = readSize(job["start"], "start");
  return start(job, tables::findFirstEqual, std::move(rows), from, firsts);
}

Napi::Value stringPrefixes(const Napi::CallbackInfo& info) {
  TableJob job(info);
  Rows rows = readRows(job, job["rows"]);
  const auto prefixes = job.output<uint64_t>("prefixes", rows.length());
  return start(job, tables::stringPrefixes, std::move(rows), prefixes);
}

Napi::Value measureField(const Napi::CallbackInfo& info) {
  TableJob job(info);
  const auto range = job.output<PackedRange>("range", 1);
  return job.run([field = readField(job, job["field"]), range](const Tasks& tasks) {
    range[0] = tables::measureField(tasks, field);
    return range[0].bits;
  });
}

Napi::Value packFields(const Napi::CallbackInfo& info) {
  TableJob job(info);
  std::vector<tables::PackedField> fields;
  forEachOf(job["fields"], [&](size_t /*i*/, Napi::Value value) {
    const auto given = value.As<Napi::Object>();
    fields.push_back({readField(job, given.Get("field")),
                      job.buffer(given.Get("range"), "range").as<PackedRange>()[0]});
  });
  const Buffer words = job.outputBytes("words", job.buffer("words").bytes);
  const size_t stride = readOptional(job["stride"], "stride", readSize).value_or(0);
  return start(job, tables::packFields, std::move(fields), words, stride);
}

Napi::Value topkRows(const Napi::CallbackInfo& info) {
  TableJob job(info);
  const tables::TopkRows topk{
      job.buffer("keys"),
      job.buffer("rows").as<int32_t>(),
      job.buffer("groups").as<uint32_t>(),
      job.buffer("quotas").as<int32_t>(),
      job.buffer("chosen").as<int32_t>(),
      job.buffer("tied").as<int32_t>(),
  };
  const auto counts = job.output<tables::SelectedCounts>("counts", 1);
  return job.run([topk, counts](const Tasks& tasks) -> size_t {
    counts[0] = tables::topkRows(tasks, topk);
    return 0;
  });
}

}  // namespace
}  // namespace hipsort::binding::table_jobs

namespace hipsort::binding {

void defineTables(Napi::Object exports) {
  Napi::Object jobs = Napi::Object::New(exports.Env());
  exports.Set("tables", jobs);
  define(jobs, "locateRows", table_jobs::locateRows);
  define(jobs, "takeValues", table_jobs::takeValues);
  define(jobs, "takeBits", table_jobs::takeBits);
  define(jobs, "takeExtents", table_jobs::takeExtents);
  define(jobs, "repointViews", table_jobs::repointViews);
  define(jobs, "takeCodes", table_jobs::takeCodes);
  define(jobs, "takeUnionOffsets", table_jobs::takeUnionOffsets);
  define(jobs, "rankStrings", table_jobs::rankStrings);
  define(jobs, "findFirstEqual", table_jobs::findFirstEqual);
  define(jobs, "stringPrefixes", table_jobs::stringPrefixes);
  define(jobs, "measureField", table_jobs::measureField);
  define(jobs, "packFields", table_jobs::packFields);
  define(jobs, "topkRows", table_jobs::topkRows);
}

}  // namespace hipsort::binding
