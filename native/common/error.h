// The one exception type of the native code. The binding turns it into a JavaScript error.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace hipsort {

enum class ErrorCode : uint8_t {
  InvalidArgType,
  InvalidArgValue,
  OutOfRange,
  Disposed,
  DeviceUnavailable,
  OutOfMemory,
  NotRecordable,
  DeviceLost,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

}  // namespace hipsort
