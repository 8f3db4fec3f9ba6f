#include "binding/arguments.h"

#include <algorithm>

#include "binding/exports.h"
#include "binding/positions.h"

namespace hipsort::binding {
namespace {

constexpr size_t kLongestList = 1024;  // lib/ops/parameters.ts refuses more.

Order readOrder(Napi::Value direction, std::string_view name, bool fallback, Napi::Value nan) {
  return {readBoolean(direction, name, fallback),
          readChoice(nan, "nan", {"greatest", "last"}) == 1};
}

// The lists come from lib/ops/parameters.ts, so reading them runs no getter.
Napi::Array listOf(Napi::Value value) {
  if (!value.IsArray()) failType("a list of arguments", "an Array", value);
  return value.As<Napi::Array>();
}

// A list that is left out has every item undefined.
Napi::Value itemOf(Napi::Value list, size_t index) {
  return list.IsEmpty() ? list : listOf(list).Get(static_cast<uint32_t>(index));
}

// lib/ops/parameters.ts puts the two sizes of most matrices in one number.
std::optional<Shape> readShapeOption(Napi::Value value) {
  constexpr uint64_t kMatrixBase = uint64_t{1} << 26;
  int64_t sizes = 0;
  if (value.IsEmpty() || napi_get_value_int64(value.Env(), value, &sizes) != napi_ok)
    return readOptional(value, "shape", readShape);
  Shape shape(static_cast<uint64_t>(sizes) / kMatrixBase % kMatrixBase);
  shape.append(static_cast<uint64_t>(sizes) % kMatrixBase);
  return shape;
}

}  // namespace

Arguments::Arguments(const Napi::CallbackInfo& info)
    : Call(info.Env()), env_(info.Env()), info_(&info) {
  int64_t bits = 0;
  napi_get_value_int64(env_, info[1], &bits);
  givenBits_ = static_cast<uint64_t>(bits);
}

void Arguments::list(Parameter parameter) { signature_->push_back(parameter); }

void Arguments::applyShape(View& view, const Shape& shape) const {
  if (resident() && shape != view.shape) {
    fail(ErrorCode::InvalidArgValue, "shape is ", shape, ", but ", view.name, " has shape ",
         view.shape, "; call reshape() on a DeviceArray");
  }
  view = reshaped(view, shape);
}

View Arguments::first(std::string_view name) {
  const Napi::Value x = value(name, "array");
  const auto dtype = readOptional(value("dtype", "dtype", name), "dtype", readDType);
  const auto shape = readShapeOption(value("shape", "shape"));
  const Napi::Value stream = value("stream", "stream");
  if (!listing()) place(x, name, stream);
  View view = listing() ? View{} : read(x, name, dtype, resident());
  if (shape) applyShape(view, *shape);
  return view;
}

std::vector<View> Arguments::firstList(std::string_view name) {
  const Napi::Value list = value(name, "arrays");
  const Napi::Value dtypes = value("dtype", "dtypes", name);
  const auto shape = readShapeOption(value("shape", "shape"));
  const Napi::Value stream = value("stream", "stream");
  if (listing()) return {};
  listNames_.resize(std::clamp<size_t>(listOf(list).Length(), 1, kLongestList));
  std::vector<View> views;
  for (size_t i = 0; i < listNames_.size(); ++i) {
    listNames_[i] = std::string(name) + '[' + std::to_string(i) + ']';
    if (i == 0) place(itemOf(list, 0), listNames_[0], stream);
    View view = read(itemOf(list, i), listNames_[i],
                     readOptional(itemOf(dtypes, i), "dtype", readDType), resident());
    if (i == 0 && shape) applyShape(view, *shape);
    views.push_back(i == 0 ? view : shapedLike(view, views[0]));
  }
  return views;
}

View Arguments::array(std::string_view name, std::string_view dtypeOption) {
  const Napi::Value given = value(name, "array");
  std::optional<DType> dtype;
  if (!dtypeOption.empty())
    dtype = readOptional(value(dtypeOption, "dtype", name), dtypeOption, readDType);
  return listing() ? View{} : read(given, name, dtype, resident());
}

std::optional<View> Arguments::optionalArray(std::string_view name, std::string_view kind) {
  const Napi::Value given = value(name, kind);
  if (given.IsUndefined()) return std::nullopt;
  View view = read(given, name, std::nullopt, resident() && given.IsNumber());
  copyIfHostBuffer(view);
  return kind == "integers" ? positionsOf(*this, view) : view;
}

View Arguments::indices(std::string_view name) {
  const Napi::Value given = value(name, "indices");
  if (listing()) return {};
  return positionsOf(*this, read(given, name, std::nullopt, resident() && given.IsNumber()));
}

double Arguments::number(std::string_view name) {
  const Napi::Value given = value(name);
  return listing() ? 0 : readNumber(given, name);
}

std::optional<double> Arguments::optionalNumber(std::string_view name) {
  return readOptional(value(name), name, readNumber);
}

bool Arguments::boolean(std::string_view name, bool fallback) {
  return readBoolean(value(name), name, fallback);
}

size_t Arguments::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  return readChoice(value(name), name, choices);
}

Order Arguments::order(std::string_view descending, bool fallback) {
  const Napi::Value direction = value(descending);
  return readOrder(direction, descending, fallback, value("nan"));
}

std::vector<Order> Arguments::orders(size_t count) {
  const Napi::Value descending = value("descending", "each");
  const Napi::Value nan = value("nan", "each");
  std::vector<Order> all(count);
  for (size_t i = 0; i < count; ++i) {
    all[i] = readOrder(itemOf(descending, i), "descending", false, itemOf(nan, i));
  }
  return all;
}

Output Arguments::output(std::string_view name, std::string_view like) {
  return declare(name, value(name, "out", like));
}

namespace {

struct Exported {
  const char* name;
  Export::Pass run;
  Export::Pass list;
};

// An operation's number is its place here. Leaked, since a worker may still call in during exit.
std::vector<Exported>& exportedOperations() {
  static auto& all = *new std::vector<Exported>;
  return all;
}

const Exported& readOperation(Napi::Value value) {
  uint32_t number = 0;
  if (napi_get_value_uint32(value.Env(), value, &number) != napi_ok ||
      number >= exportedOperations().size()) {
    failType("operation", "a position in `operations`", value);
  }
  return exportedOperations()[number];
}

// One function serves them all, so that V8 sees one target and can call it directly.
Napi::Value runOperation(const Napi::CallbackInfo& info) {
  Arguments call(info);
  readOperation(info[0]).run(call);
  return call.finish();
}

Napi::Value signatureOf(const Napi::CallbackInfo& info) {
  std::vector<Parameter> listed;
  Arguments listing(info.Env(), listed);
  readOperation(info[0]).list(listing);
  auto parameters = Napi::Array::New(info.Env());
  for (const Parameter& parameter : listed) {
    auto entry = Napi::Object::New(info.Env());
    entry.Set("name", std::string(parameter.name));
    entry.Set("kind", std::string(parameter.kind));
    entry.Set("like", std::string(parameter.like));
    parameters.Set(parameters.Length(), entry);
  }
  return parameters;
}

}  // namespace

Export::Export(const char* name, Pass run, Pass list) noexcept {
  exportedOperations().push_back({name, run, list});
}

void defineOperations(Napi::Object exports) {
  auto names = Napi::Array::New(exports.Env());
  for (const Exported& operation : exportedOperations()) names.Set(names.Length(), operation.name);
  exports.Set("operations", names);
  define(exports, "run", runOperation);
  define(exports, "signature", signatureOf);
  auto dtypes = Napi::Array::New(exports.Env());
  for (const DTypeInfo& info : kDTypes) dtypes.Set(dtypes.Length(), std::string(info.name));
  exports.Set("dtypes", dtypes);
  exports.Set("results", Environment::of(exports.Env()).results.Value());
  exports.Set("resultLength", Environment::kResultNumbers);
}

}  // namespace hipsort::binding
