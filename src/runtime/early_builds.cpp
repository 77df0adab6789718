// Builds that start before anyone needs them.
#include <semaphore>
#include <thread>

#include "kiln/cache.hpp"
#include "runtime/cache.hpp"
#include "runtime/program.hpp"
#include "support/parallel.hpp"

namespace kiln {
namespace {

class EarlyBuild {
 public:
  EarlyBuild(const Device& device, Source source, BuildOptions options)
      : thread_([this, state = detail::Access::state(device), source = std::move(source),
                 options = std::move(options)] {
          static auto& cores = *new std::counting_semaphore<>(host_threads());
          cores.acquire();
          try {
            if (!is_cancelled_) program_ = detail::build_program(*state, source, options);
          } catch (...) {  // NOLINT(bugprone-empty-catch): whoever needs the build meets it again.
          }
          cores.release();
        }) {}
  EarlyBuild(const EarlyBuild&) = delete;
  EarlyBuild& operator=(const EarlyBuild&) = delete;

  ~EarlyBuild() {
    is_cancelled_ = true;
    if (detail::fork_depth() == 0) {
      thread_.join();
    } else {
      static_cast<void>(new (std::nothrow) std::thread(std::move(thread_)));  // It is the parent's.
    }
  }

 private:
  std::atomic<bool> is_cancelled_ = false;
  std::shared_ptr<detail::Program> program_;  ///< The device remembers it for as long as this does.
  std::thread thread_;
};

}  // namespace

std::shared_ptr<void> start_build(const Device& device, Source source, BuildOptions options) {
  // In a child of `fork`, threads that are gone may hold the cores.
  if (detail::has_code_source() || detail::fork_depth() > 0) return nullptr;
  return std::make_shared<EarlyBuild>(device, std::move(source), std::move(options));
}

}  // namespace kiln
