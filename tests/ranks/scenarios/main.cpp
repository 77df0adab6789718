// Ways for a job to go, each named by the first argument. The tests look at them from outside.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

#include "kiln/cache.hpp"
#include "kiln/comm.hpp"
#include "kiln/device.hpp"

namespace {

using namespace kiln;

int compute(const Device& device, const std::string& expression, const BuildOptions& options = {}) {
  const std::string text =
      "@kernel void k(int* o) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) o[i] = " +
      expression + "; }";
  const auto result = device.allocate<int>(1);
  device.build(Source("k.okl", text), "k", options)(result);
  return result.download().front();
}

void build_kernels(const Comm& world) {
  const Device device = world.device("cpu");
  // No rank may profit from another's cache.
  set_cache_folder(cache_folder() + "/" + std::to_string(world.rank()));
  double sum = compute(device, "1");
  // Rank 0 wants one of its own, and the others one that it never builds.
  sum += compute(device, world.rank() == 0 ? "10" : "100");
  const double total = world.sum(sum);
  const double compilations = world.sum(static_cast<double>(compilation_count()));
  if (world.rank() == 0) std::printf("sum %g, compilations %g\n", total, compilations);
}

void fail_to_compile(const Comm& world) {
  int failures = 0;
  try {
    compute(world.device("cpu"), "1", {.flags = {"--no-such-flag"}});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::compilation) ++failures;
  }
  const double total = world.sum(failures);
  if (world.rank() == 0) std::printf("failures %g\n", total);
}

/// Rank 0 waits, outside Kiln, until the other has its kernel.
void build_unanswered(const Comm& world) {
  const std::string signal = cache_folder() + "/built";
  if (world.rank() != 0) {
    std::printf("result %d\n", compute(world.device("cpu"), "7"));
    std::filesystem::create_directory(signal);
  }
  while (!std::filesystem::exists(signal))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

/// The child computes alone, is refused its parent's ranks, and leaves through the exit handlers.
void fork_child(const Comm& world) {
  if (fork() == 0) {
    alarm(200);
    std::printf("child computes %d\n", compute(Device("cpu"), "7"));
    try {
      world.barrier();
    } catch (const Error& error) {
      std::puts(error.what());
    }
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  const double total = world.sum(status);
  if (world.rank() == 0) std::printf("statuses %g\n", total);
}

int play(const std::string& scenario, const Comm& world) {
  const bool is_last = world.rank() == world.size() - 1;
  if (scenario == "kernels") build_kernels(world);
  if (scenario == "bad-kernel") fail_to_compile(world);
  if (scenario == "unanswered") build_unanswered(world);
  if (scenario == "fork") fork_child(world);
  if (scenario == "one-aborts" && is_last) world.abort("the last rank gives up", 3);
  if (scenario == "all-abort") world.abort("every rank gives up", 4);
  if (scenario == "one-returns" && is_last) return 5;
  world.barrier();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc == 2 ? play(argv[1], Comm::world()) : 2;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
