// Keeps the memory of a typed array alive while other threads read it.
#pragma once

#include <napi.h>

#include <memory>
#include <optional>

namespace hipsort::binding {

// The memory stays where it is, at its size, until the result is destroyed, whatever JavaScript
// does with the array. There is no result if that can't be promised.
std::optional<std::shared_ptr<void>> retainMemoryOf(Napi::TypedArray array);

}  // namespace hipsort::binding
