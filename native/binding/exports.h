// The addon's functions, by subject. lib/runtime/addon.ts declares their JavaScript signatures.
#pragma once

#include <napi.h>

namespace hipsort::binding {

void defineDevices(Napi::Object exports);
void defineArrays(Napi::Object exports);
void defineBorrowing(Napi::Object exports);
void defineGraphs(Napi::Object exports);
void defineOutOfCore(Napi::Object exports);
void defineOperations(Napi::Object exports);
void defineSamplers(Napi::Object exports);
void defineTables(Napi::Object exports);
void defineTuning(Napi::Object exports);
void defineValidity(Napi::Object exports);

}  // namespace hipsort::binding
