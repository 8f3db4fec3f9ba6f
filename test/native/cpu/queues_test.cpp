// Threads share the CPU device, its cache and its pool, as workers do. Run it under
// ThreadSanitizer.
#include <algorithm>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "common/thread_pool.h"
#include "harness.h"
#include "runtime/graph.h"
#include "runtime/transfer.h"

namespace hipsort::test {
namespace {

Step sortStep(const Array& from, const Array& to, bool descending) {
  const size_t count = from.shape.length();
  const Sort sort{
      {from.span().data(), from.dtype, 1, count, count}, {descending}, to.span().data()};
  return {from.device->driver().prepare(sort, {}), {{from.span()}, {to.span()}}, {}, {}};
}

// An array passes from one stream to another, and through a graph. Nothing waits until the end.
void passAround(Device& device, std::mt19937& random, size_t count) {
  const auto first = device.createStream();
  const auto second = device.createStream();
  std::vector<uint32_t> keys(count);
  std::ranges::generate(keys, std::ref(random));
  std::vector<uint32_t> result(count);
  Job done;
  {
    const Array input = device.allocate(DType::Uint32, Shape(count), *first);
    const Array middle = device.allocate(DType::Uint32, Shape(count), *second);
    upload(device, first, input.span(), reinterpret_cast<const std::byte*>(keys.data()));
    device.run(second, sortStep(input, middle, true));
    Graph graph(device, {});
    graph.add(sortStep(middle, input, false));
    graph.finish(*first);
    graph.launch(first);
    done = downloadLater(
        input, second, std::make_shared<DownloadTarget>(std::as_writable_bytes(std::span(result))));
  }
  if (random() % 4 == 0) device.memory().trim();
  const auto notified = std::make_shared<std::promise<void>>();
  second->notify(done.ticket,
                 [notified](const std::exception_ptr& /*error*/) { notified->set_value(); });
  notified->get_future().wait();
  std::ranges::sort(keys);
  check(result == keys, "an array of ", count, " came back wrong");
}

}  // namespace
}  // namespace hipsort::test

int main() try {
  using namespace hipsort;
  std::vector<std::future<void>> workers;
  for (unsigned seed = 0; seed < 4; ++seed) {
    workers.push_back(std::async(std::launch::async, [seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 40; ++round) {
        setThreadCount(1 + random() % 4);
        test::passAround(Device::open(0), random, round % 8 == 0 ? 300000 : 1 + random() % 2000);
      }
    }));
  }
  for (auto& worker : workers) worker.get();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
