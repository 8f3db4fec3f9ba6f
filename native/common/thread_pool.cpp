#include "common/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <mutex>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/portable.h"
#include "common/system.h"

namespace hipsort {
namespace {

// The cores that one control group's quota pays for. Version 2 keeps both numbers in one file.
size_t quotaOf(const std::string& group) {
  long long quota = 0;
  long long period = 0;
  if (!(std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<size_t>(ceilDiv(quota, period)) : kMaxThreads;
}

// A quota on any ancestor binds this process too.
size_t tightestQuota() {
  size_t cores = quotaOf("");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::") && line.find("cpuacct") == std::string::npos) continue;
    for (std::string group = line.substr(std::min(line.find('/'), line.size())); group.size() > 1;
         group.resize(group.rfind('/'))) {
      cores = std::min(cores, quotaOf(group));
    }
  }
  return cores;
}

size_t coresAvailable() { return std::clamp<size_t>(os::allowedCores(), 1, tightestQuota()); }

size_t defaultThreadCount() {
  const char* variable = std::getenv("HIPSORT_THREADS");
  if (variable == nullptr || *variable == '\0') return coresAvailable();
  const std::string_view text = variable;
  size_t count = 0;
  const char* end = std::from_chars(variable, variable + text.size(), count).ptr;
  if (*end != '\0' || count < 1 || count > kMaxThreads) {
    fail(ErrorCode::InvalidArgValue, "HIPSORT_THREADS must be an integer from 1 to ", kMaxThreads,
         ", got '", text, "'");
  }
  return count;
}

std::atomic<size_t> chosenThreadCount{0};

// One call of parallelFor. It lives on the caller's stack.
struct ParallelLoop {
  FunctionRef<void(size_t, size_t)> body;
  size_t tasks;
  size_t workers;
  std::atomic<size_t> nextTask{0};
  size_t joined = 1;  // The caller is worker 0.
  size_t helping = 0;
  ParallelLoop* next = nullptr;

  bool wantsHelp() const { return joined < workers && nextTask.load() < tasks; }

  void work(size_t worker) {
    for (size_t task = nextTask++; task < tasks; task = nextTask++) body(task, worker);
  }
};

class Pool {
 public:
  // The caller works too, so a loop finishes even when every thread is busy with another.
  void run(ParallelLoop& loop) {
    std::unique_lock lock(mutex_);
    grow(loop.workers - 1);
    loop.next = loops_;
    loops_ = &loop;
    lock.unlock();
    for (size_t helper = 1; helper < loop.workers; ++helper) posted_.notify_one();
    loop.work(0);

    lock.lock();
    ParallelLoop** link = &loops_;
    while (*link != &loop) link = &(*link)->next;
    *link = loop.next;
    finished_.wait(lock, [&] { return loop.helping == 0; });
  }

 private:
  void grow(size_t wanted) {
    try {
      for (; threads_ < wanted; ++threads_) os::startThread("hipsort", [this] { serve(); });
    } catch (const std::exception&) {
      return;  // At the system's limit, the threads that exist do the work.
    }
  }

  ParallelLoop* loopToHelp() const {
    ParallelLoop* loop = loops_;
    while (loop != nullptr && !loop->wantsHelp()) loop = loop->next;
    return loop;
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      ParallelLoop* loop = nullptr;
      posted_.wait(lock, [&] { return (loop = loopToHelp()) != nullptr; });
      const size_t worker = loop->joined++;
      ++loop->helping;
      lock.unlock();
      loop->work(worker);
      lock.lock();
      if (--loop->helping == 0) finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  ParallelLoop* loops_ = nullptr;
  size_t threads_ = 0;
};

}  // namespace

size_t threadCount() {
  if (const size_t chosen = chosenThreadCount.load(std::memory_order_relaxed)) return chosen;
  static const size_t byDefault = defaultThreadCount();
  return byDefault;
}

void setThreadCount(size_t count) {
  chosenThreadCount.store(std::clamp<size_t>(count, 1, kMaxThreads), std::memory_order_relaxed);
}

void parallelFor(size_t tasks, size_t workers, FunctionRef<void(size_t, size_t)> body) {
  if (std::min(workers, tasks) <= 1) {
    for (size_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  ParallelLoop loop{.body = body, .tasks = tasks, .workers = std::min(workers, tasks)};
  // Never destroyed: its threads may still be working for a queue while the process exits.
  static Pool& pool = *new Pool;
  pool.run(loop);
}

void parallelForOrThrow(size_t tasks, size_t workers, FunctionRef<void(size_t, size_t)> body) {
  std::mutex mutex;
  std::atomic<size_t> failed = tasks;
  std::exception_ptr error;
  parallelFor(tasks, workers, [&](size_t task, size_t worker) {
    if (task > failed) return;
    try {
      body(task, worker);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (task > failed) return;
      failed = task;
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

}  // namespace hipsort
