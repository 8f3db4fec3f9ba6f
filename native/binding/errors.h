// Turns C++ exceptions into coded JavaScript errors.
#pragma once

#include <napi.h>

#include <exception>

namespace hipsort::binding {

Napi::Error toJavaScript(Napi::Env env, const std::exception_ptr& error);

using Function = Napi::Value (*)(const Napi::CallbackInfo&);

// Exports `function` so that no exception escapes it.
void define(Napi::Object exports, const char* name, Function function);

}  // namespace hipsort::binding
