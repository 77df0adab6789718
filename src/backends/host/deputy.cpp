#include "backends/host/deputy.hpp"

#include <pthread.h>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace kiln::backend {
namespace {

class Deputy {
 public:
  ~Deputy() {
    run([this] { is_dismissed_ = true; });
    thread_.join();
  }

  void run(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    work_ = &work;
    changed_.notify_one();
    changed_.wait(lock, [this] { return work_ == nullptr; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (!is_dismissed_) {
      changed_.wait(lock, [this] { return work_ != nullptr; });
      try {
        (*work_)();
      } catch (...) {
        failure_ = std::current_exception();
      }
      work_ = nullptr;
      changed_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
  bool is_dismissed_ = false;
  std::thread thread_{&Deputy::serve, this};
};

thread_local bool had_company = true;
thread_local bool has_lost_pool = false;
thread_local Deputy* deputy = nullptr;

/// A process whose last thread returns would otherwise wait for that thread's deputy.
struct Dismissal {
  ~Dismissal() { delete std::exchange(deputy, nullptr); }
};

void before_fork() {
#if __has_include(<sys/single_threaded.h>)
  had_company = __libc_single_threaded == 0;
#endif
}

void in_child() {
  has_lost_pool = has_lost_pool || had_company;
  deputy = nullptr;
}

[[maybe_unused]] const int watching = pthread_atfork(before_fork, nullptr, in_child);

}  // namespace

bool needs_deputy() noexcept { return has_lost_pool; }

void run_by_deputy(const std::function<void()>& work) {
  thread_local const Dismissal at_thread_exit;
  if (deputy == nullptr) deputy = new Deputy;
  deputy->run(work);
}

}  // namespace kiln::backend
