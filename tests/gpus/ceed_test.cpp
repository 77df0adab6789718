// Which GPU libCEED's resources open.
#include <ceed.h>

#include "gpus/stand_in_test.hpp"

namespace kiln::test {
namespace {

class CeedResource : public StandInTest {
 protected:
  /// The GPU on which a Ceed of `resource` runs a kernel.
  static int gpu_of(const char* resource, const stand_in::Machine& machine) {
    Ceed ceed = nullptr;
    CeedVector x = nullptr;
    CeedInit(resource, &ceed);
    CeedVectorCreate(ceed, 3, &x);
    CeedVectorSetValue(x, 1);
    CeedVectorDestroy(&x);
    CeedDestroy(&ceed);
    return machine.launches.back().gpu;
  }
};

TEST_F(CeedResource, WithNoIndexItTakesTheCurrentGpu) {
  for (const auto& [resource, machine] :
       {std::pair{"/gpu/cuda", kiln_stand_in()}, std::pair{"/gpu/hip/ref", &hip_machine()}}) {
    machine->set_current(2);
    EXPECT_EQ(gpu_of(resource, *machine), 2) << resource;
    EXPECT_EQ(machine->current(), 2) << resource;
  }
  kiln_stand_in()->set_current(-1);
  EXPECT_EQ(gpu_of("/gpu/cuda", *kiln_stand_in()), 0);
}

TEST_F(CeedResource, AnIndexMakesThatGpuTheCurrentOne) {
  const stand_in::Machine& machine = *kiln_stand_in();
  machine.set_current(1);
  EXPECT_EQ(gpu_of("/gpu/cuda/gen:device_id=3", machine), 3);
  EXPECT_EQ(machine.current(), 3);
}

}  // namespace
}  // namespace kiln::test
