#include "runtime/forks.hpp"

#include <pthread.h>

#include <algorithm>
#include <set>
#include <thread>

namespace kiln::detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::mutex*> members;
};

Registry& registry() {
  static Registry& made = *new Registry;
  return made;
}

/// All or none at a time, since other threads take them in any order.
void lock_all() {
  auto& [mutex, members] = registry();
  while (true) {
    mutex.lock();
    const auto busy = std::ranges::find_if_not(members, &std::mutex::try_lock);
    if (busy == members.end()) return;
    std::ranges::for_each(members.begin(), busy, &std::mutex::unlock);
    mutex.unlock();
    std::this_thread::yield();
  }
}

void unlock_all() {
  std::ranges::for_each(registry().members, &std::mutex::unlock);
  registry().mutex.unlock();
}

int depth = 0;

[[maybe_unused]] const int watching = pthread_atfork(lock_all, unlock_all, [] {
  ++depth;
  unlock_all();
});

}  // namespace

int fork_depth() noexcept { return depth; }

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.insert(&mutex_);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.erase(&mutex_);
}

}  // namespace kiln::detail
