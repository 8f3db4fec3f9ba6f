// An operation declares its arguments once, by name, as the members of a struct:
//
//   struct GatherCall {
//     Arguments& call;
//     View x = call.first("x");
//     View indices = call.array("indices");
//     Output out = call.output("out", "x");
//     void run();
//   };
//   const Export kGather = exported<GatherCall>("gather");
//
// Making the struct reads a call's values, in that order. Making it with no call lists the names,
// from which lib/ops/signature.ts learns the options and where to put each.
#pragma once

#include <napi.h>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "binding/call.h"
#include "binding/errors.h"
#include "binding/values.h"
#include "common/key_order.h"

namespace hipsort::binding {

struct Parameter {
  std::string_view name;
  std::string_view kind;  // How lib/ops/parameters.ts converts the user's value.
  std::string_view like;
};

class Arguments final : public Call {
 public:
  // `info` has the operation's number, a bit mask of the parameters that are given, and their
  // values.
  explicit Arguments(const Napi::CallbackInfo& info);
  // Reads nothing, and lists what is asked for.
  Arguments(Napi::Env env, std::vector<Parameter>& signature)
      : Call(env), env_(env), signature_(&signature) {}

  // The array that decides where the call runs, with `shape`, `dtype` and `stream`. It comes first.
  View first(std::string_view name);
  // The same for a list of arrays of one shape, whose `dtype` is one value or one for each.
  std::vector<View> firstList(std::string_view name);
  // A further array, which must be where the first is. An option may give its dtype.
  View array(std::string_view name, std::string_view dtypeOption = {});
  // An option's array, which may be on the host when the first is not. "integers" and "numbers"
  // also take plain arrays. "integers" arrive as int32, whatever their type.
  std::optional<View> optionalArray(std::string_view name, std::string_view kind = "parameter");
  // A required array of indices, which may be on the host too. They arrive as int32.
  View indices(std::string_view name);

  double number(std::string_view name);
  std::optional<double> optionalNumber(std::string_view name);
  bool boolean(std::string_view name, bool fallback);
  // The position of a string among `choices`. The default is the first.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> choices);
  // `nan`, and a direction under this name.
  Order order(std::string_view descending, bool fallback);
  // `descending` and `nan`, as one value or one for each of `count` arrays.
  std::vector<Order> orders(size_t count);
  // The next parameter, unconverted. It is undefined while the names are listed.
  [[gnu::always_inline]] Napi::Value value(std::string_view name, std::string_view kind = "value",
                                           std::string_view like = {}) {
    if (listing()) list({name, kind, like});
    const bool isGiven = (givenBits_ & 1) != 0;
    givenBits_ >>= 1;
    // An empty value is known to be undefined, without asking Node.
    return isGiven ? (*info_)[next_++] : Napi::Value(env_, nullptr);
  }

  // `name` is "out" or a path into it. A typed array gets the class of the argument that it is
  // `like`.
  Output output(std::string_view name, std::string_view like = {});

  bool listing() const { return signature_ != nullptr; }

 private:
  [[gnu::cold]] void list(Parameter parameter);
  void applyShape(View& view, const Shape& shape) const;

  Napi::Env env_;
  const Napi::CallbackInfo* info_ = nullptr;
  std::vector<Parameter>* signature_ = nullptr;
  uint64_t givenBits_ = 0;
  size_t next_ = 2;
  std::vector<std::string> listNames_;
};

// Adds an operation to the addon as the addon is loaded.
class Export {
 public:
  using Pass = void (*)(Arguments&);
  Export(const char* name, Pass run, Pass list) noexcept;
};

// What an operation does with arguments that may hold nulls or padding.
enum class Nulls : bool { Refused, Handled };

template <class Declared, Nulls kNulls = Nulls::Refused, Copies kCopies = Copies::Options>
Export exported(const char* name) noexcept {
  return {name,
          [](Arguments& call) {
            if (kNulls == Nulls::Handled) call.acceptValidity();
            call.setCopies(kCopies);
            Declared{call}.run();
          },
          [](Arguments& call) { static_cast<void>(Declared{call}); }};
}

}  // namespace hipsort::binding
