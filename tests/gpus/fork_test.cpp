#include <sys/wait.h>
#include <unistd.h>

#include "common/errors.hpp"
#include "gpus/stand_in_test.hpp"
#include "kiln/gemm.hpp"

namespace kiln::test {
namespace {

using ForkOnAGpu = StandInTest;

TEST_F(ForkOnAGpu, LeavesTheDriverUncalledInTheChild) {
  stand_in::Machine& machine = *kiln_stand_in();
  machine.set_current(0);
  std::optional<Device> device("cuda:1");
  Kernel fill = build_fill(*device);
  Buffer<double> x = device->allocate<double>(1);
  Stream stream = device->create_stream();
  Event event = device->record();
  Graph graph = device->capture([&] { fill(1, x); });
  std::optional<BatchedGemm> gemm(std::in_place, *device, GemmShape{1, 1, 1}, GemmProvider::vendor);
  const pid_t child = fork();
  if (child == 0) {
    // Any call on the second GPU would change the context.
    const int before = machine.context_changes;
    const bool is_refused = fails_with([&] { fill(1, x); }, {"cuda:1", "fork()"}) &&
                            fails_with([&] { graph.replay(); }, {"fork()"}) &&
                            fails_with([] { Device("cuda:2"); }, {"fork()"});
    gemm.reset();
    graph = {};
    event = {};
    stream = {};
    x = {};
    fill = {};
    device.reset();
    _exit(is_refused && machine.context_changes == before ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_NO_THROW(fill(1, x));
}

}  // namespace
}  // namespace kiln::test
