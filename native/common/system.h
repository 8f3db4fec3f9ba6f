// Everything that the CPU backend needs of Linux, macOS and Windows beyond standard C++.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace hipsort::os {

size_t memoryBytes();
size_t freeMemoryBytes();

// Empty if the system doesn't say.
std::string processorName();

// The cores that this process may be scheduled on, or 0 if that is unknown.
size_t allowedCores();

// Asks for huge pages for an aligned range, where the system has them.
void adviseHugePages(void* data, size_t bytes);

// Starts a detached thread with a stack of several MiB, or throws std::system_error. A std::thread
// gets only 128 KiB from musl. `name` is shown by profilers and `top`.
void startThread(const char* name, std::function<void()> work);

// Loads a shared library until the process ends. Returns the loader's complaint, or nothing.
std::string loadLibrary(const std::string& file);

// Keeps the library that holds this code loaded until the process ends.
void stayLoaded();

}  // namespace hipsort::os
