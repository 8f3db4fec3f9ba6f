#include "binding/errors.h"

#include <new>
#include <system_error>

#include "binding/environment.h"
#include "common/error.h"

namespace hipsort::binding {
namespace {

const char* nameOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::InvalidArgType:
      return "ERR_INVALID_ARG_TYPE";
    case ErrorCode::InvalidArgValue:
      return "ERR_INVALID_ARG_VALUE";
    case ErrorCode::OutOfRange:
      return "ERR_OUT_OF_RANGE";
    case ErrorCode::Disposed:
      return "ERR_DISPOSED";
    case ErrorCode::DeviceUnavailable:
      return "ERR_DEVICE_UNAVAILABLE";
    case ErrorCode::OutOfMemory:
      return "ERR_OUT_OF_MEMORY";
    case ErrorCode::NotRecordable:
      return "ERR_NOT_RECORDABLE";
    case ErrorCode::DeviceLost:
      break;
  }
  return "ERR_DEVICE_LOST";
}

Napi::Error coded(Napi::Env env, ErrorCode code, const std::string& message) {
  const Napi::String name = Napi::String::New(env, nameOf(code));
  const Napi::FunctionReference& factory = Environment::of(env).errorFactory;
  if (factory.IsEmpty()) {
    Napi::Error error = Napi::Error::New(env, message);
    error.Set("code", name);
    return error;
  }
  return {env, factory.Call({name, Napi::String::New(env, message)})};
}

}  // namespace

Napi::Error toJavaScript(Napi::Env env, const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Napi::Error& thrown) {
    return thrown;
  } catch (const Error& thrown) {
    return coded(env, thrown.code(), thrown.what());
  } catch (const std::bad_alloc&) {
    return coded(env, ErrorCode::OutOfMemory, "out of host memory");
  } catch (const std::length_error&) {
    return coded(env, ErrorCode::OutOfMemory, "out of host memory");
  } catch (const std::system_error& thrown) {
    return coded(env, ErrorCode::OutOfMemory, concat("could not start a thread: ", thrown.what()));
  } catch (const std::exception& thrown) {
    return Napi::Error::New(env, concat("a bug in hipsort: ", thrown.what()));
  }
}

void define(Napi::Object exports, const char* name, Function function) {
  const auto guarded = [function](const Napi::CallbackInfo& info) {
    try {
      const Napi::Value result = function(info);
      Environment::of(info.Env()).reportMemory(info.Env());
      return result;
    } catch (...) {
      throw toJavaScript(info.Env(), std::current_exception());
    }
  };
  exports.Set(name, Napi::Function::New(exports.Env(), guarded, name));
}

}  // namespace hipsort::binding
