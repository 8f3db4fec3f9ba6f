// Times Highway's vqsort, which sorts in place on one thread.
// Usage: vqsort DTYPE RUNS < keys. Writes the median microseconds as a double, then the sorted
// keys. With no arguments, it writes Highway's version.
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

template <class Key>
int timeSort(const std::string& bytes, int runs) {
  std::vector<Key> keys(bytes.size() / sizeof(Key));
  std::vector<double> times;
  for (int run = 0; run < runs; ++run) {
    std::memcpy(keys.data(), bytes.data(), bytes.size());
    const auto start = std::chrono::steady_clock::now();
    hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
    const auto elapsed = std::chrono::steady_clock::now() - start;
    times.push_back(std::chrono::duration<double, std::micro>(elapsed).count());
  }
  std::ranges::sort(times);
  std::fwrite(&times[times.size() / 2], sizeof(double), 1, stdout);
  std::fwrite(keys.data(), sizeof(Key), keys.size(), stdout);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cout << HWY_MAJOR << '.' << HWY_MINOR << '.' << HWY_PATCH;
    return 0;
  }
  const std::string dtype = argv[1];
  const int runs = std::stoi(argv[2]);
  std::ios::sync_with_stdio(false);
  const std::string bytes = (std::ostringstream() << std::cin.rdbuf()).str();
  if (dtype == "float32") return timeSort<float>(bytes, runs);
  if (dtype == "float64") return timeSort<double>(bytes, runs);
  return timeSort<int64_t>(bytes, runs);
}
