#include "binding/arguments.h"

#include <algorithm>
#include <utility>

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

Napi::Value itemOf(Napi::Value list, size_t index) {
  return listOf(list).Get(static_cast<uint32_t>(index));
}

}  // namespace

Arguments::Arguments(const Napi::CallbackInfo& info)
    : Call(info.Env()), env_(info.Env()), info_(&info) {
  int64_t bits = 0;
  napi_get_value_int64(env_, info[0], &bits);
  given_ = static_cast<uint64_t>(bits);
}

Napi::Value Arguments::value(std::string_view name, std::string_view kind, std::string_view like) {
  if (listing()) signature_->push_back({name, kind, like});
  const bool isGiven = (given_ & 1) != 0;
  given_ >>= 1;
  // An empty value is known to be undefined, without asking Node.
  return isGiven ? (*info_)[next_++] : Napi::Value(env_, nullptr);
}

View Arguments::shaped(View view, const std::optional<Shape>& shape) const {
  if (resident() && shape && *shape != view.shape) {
    fail(ErrorCode::InvalidArgValue, "shape is ", *shape, ", but ", view.name, " has shape ",
         view.shape, "; call reshape() on a DeviceArray");
  }
  return reshaped(view, shape);
}

View Arguments::first(std::string_view name) {
  const Napi::Value x = value(name, "array");
  const auto dtype = readOptional(value("dtype", "dtype", name), "dtype", readDType);
  const auto shape = readOptional(value("shape"), "shape", readShape);
  const Napi::Value stream = value("stream", "stream");
  if (listing()) return {};
  place(x, name, stream);
  return shaped(read(x, name, dtype, resident()), shape);
}

std::vector<View> Arguments::firstList(std::string_view name) {
  const Napi::Value list = value(name, "arrays");
  const Napi::Value dtypes = value("dtype", "dtypes", name);
  const auto shape = readOptional(value("shape"), "shape", readShape);
  const Napi::Value stream = value("stream", "stream");
  if (listing()) return {};
  listNames_.resize(std::clamp<size_t>(listOf(list).Length(), 1, kLongestList));
  std::vector<View> views;
  for (size_t i = 0; i < listNames_.size(); ++i) {
    listNames_[i] = std::string(name) + '[' + std::to_string(i) + ']';
    if (i == 0) place(itemOf(list, 0), listNames_[0], stream);
    const View view = read(itemOf(list, i), listNames_[i],
                           readOptional(itemOf(dtypes, i), "dtype", readDType), resident());
    views.push_back(i == 0 ? shaped(view, shape) : shapedLike(view, views[0]));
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
  const View view = read(given, name, std::nullopt, resident() && given.IsNumber());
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

Export::Export(const char* name, Function call, List list) noexcept
    : name_(name), call_(call), list_(list), previous_(std::exchange(last, this)) {}

// Each operation is a function in `operations`. `signature(name)` lists its parameters.
void Export::defineAll(Napi::Object exports) {
  const auto operations = Napi::Object::New(exports.Env());
  for (const Export* each = last; each != nullptr; each = each->previous_) {
    define(operations, each->name_, each->call_);
  }
  exports.Set("operations", operations);
  define(exports, "signature", [](const Napi::CallbackInfo& info) -> Napi::Value {
    const std::string name = readString(info[0], "name");
    const Export* found = last;
    while (found != nullptr && found->name_ != name) found = found->previous_;
    if (found == nullptr)
      fail(ErrorCode::InvalidArgValue, "the addon has no operation '", name, "'; rebuild it");
    std::vector<Parameter> signature;
    Arguments listing(info.Env(), signature);
    found->list_(listing);
    auto list = Napi::Array::New(info.Env());
    for (const Parameter& parameter : signature) {
      auto entry = Napi::Object::New(info.Env());
      entry.Set("name", std::string(parameter.name));
      entry.Set("kind", std::string(parameter.kind));
      entry.Set("like", std::string(parameter.like));
      list.Set(list.Length(), entry);
    }
    return list;
  });
}

void defineOperations(Napi::Object exports) {
  Export::defineAll(exports);
  auto dtypes = Napi::Array::New(exports.Env());
  for (const DTypeInfo& info : kDTypes) dtypes.Set(dtypes.Length(), std::string(info.name));
  exports.Set("dtypes", dtypes);
  exports.Set("results", Environment::of(exports.Env()).results.Value());
  exports.Set("resultLength", Environment::kResultNumbers);
}

}  // namespace hipsort::binding
