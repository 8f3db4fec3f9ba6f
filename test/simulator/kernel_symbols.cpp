#include "simulator/kernel_symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>

#include "simulator/settings.h"

namespace simulator {
namespace {

struct Symbol {
  std::string name;
  std::span<std::byte> memory;
  bool zeroInitialised;
};

template <class T>
std::vector<T> readArray(std::ifstream& file, size_t offset, size_t bytes) {
  std::vector<T> items(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(bytes));
  if (!file) violation("can't read the module's symbols");
  return items;
}

std::vector<Symbol> readSymbols(const void* address) {
  Dl_info module{};
  dladdr(address, &module);
  std::ifstream file(module.dli_fname, std::ios::binary);
  const Elf64_Ehdr header = readArray<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections =
      readArray<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end()) violation("the module must not be stripped");
  const Elf64_Shdr& strings = sections[table->sh_link];
  const auto names = readArray<char>(file, strings.sh_offset, strings.sh_size);

  std::vector<Symbol> symbols;
  for (const Elf64_Sym& entry : readArray<Elf64_Sym>(file, table->sh_offset, table->sh_size)) {
    if (entry.st_size == 0 || entry.st_shndx >= sections.size()) continue;
    symbols.push_back({&names[entry.st_name],
                       {static_cast<std::byte*>(module.dli_fbase) + entry.st_value, entry.st_size},
                       sections[entry.st_shndx].sh_type == SHT_NOBITS});
  }
  return symbols;
}

KernelSymbols describe(const void* kernel) {
  static const auto& symbols = *new std::vector<Symbol>(readSymbols(kernel));
  const auto function = std::ranges::find_if(
      symbols, [&](const Symbol& symbol) { return symbol.memory.data() == kernel; });
  if (function == symbols.end()) violation("a kernel has no symbol");
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(function->name.c_str(), nullptr, nullptr, nullptr), &std::free);

  KernelSymbols found{readable ? readable.get() : function->name, {}};
  // The static variable v of the function _Zf is mangled as _ZZfEv.
  const std::string localPrefix = "_ZZ" + function->name.substr(2) + "E";
  for (const Symbol& symbol : symbols) {
    if (!symbol.zeroInitialised || !symbol.name.starts_with(localPrefix)) continue;
    found.sharedVariables.push_back(symbol.memory);
    found.sharedBytes += symbol.memory.size();
  }
  return found;
}

}  // namespace

const KernelSymbols& symbolsOf(const void* kernel) {
  static std::mutex mutex;
  static auto& known = *new std::map<const void*, KernelSymbols>;
  const std::lock_guard lock(mutex);
  const auto found = known.find(kernel);
  return found != known.end() ? found->second : known[kernel] = describe(kernel);
}

}  // namespace simulator
