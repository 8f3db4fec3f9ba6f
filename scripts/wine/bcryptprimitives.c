// Rust's standard library, and so vitest, imports this function of Windows 10. Wine 8 lacks it.
#include <windows.h>
// This one needs windows.h first.
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* data, SIZE_T bytes) {
  return RtlGenRandom(data, (ULONG)bytes);
}
