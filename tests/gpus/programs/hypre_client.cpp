// A program that keeps hypre's arrays on the device, as a build for a GPU does by default, and
// calls Kiln's plug-in. It prints where hypre took arrays to be, in those calls and afterwards.
#include <HYPRE.h>
#include <HYPRE_IJ_mv.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "comm/boomer_amg.hpp"
#include "comm/plugin.hpp"
#include "comm/world.hpp"

namespace {

void report(const char* moment) {
  HYPRE_MemoryLocation location = HYPRE_MEMORY_UNDEFINED;
  HYPRE_GetMemoryLocation(&location);
  std::printf("%s: %s\n", moment, location == HYPRE_MEMORY_HOST ? "host" : "device");
}

template <class Function>
Function* hypres_own(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

HYPRE_Int HYPRE_IJMatrixInitialize(HYPRE_IJMatrix matrix) {
  report("set-up");
  return hypres_own(HYPRE_IJMatrixInitialize, __func__)(matrix);
}

HYPRE_Int HYPRE_IJVectorGetValues(HYPRE_IJVector vector, HYPRE_Int count,
                                  const HYPRE_BigInt* indices, HYPRE_Complex* values) {
  report("cycle");
  return hypres_own(HYPRE_IJVectorGetValues, __func__)(vector, count, indices, values);
}

int main() {
  using namespace kiln::comm;
  start_mpi();
  HYPRE_Init();
  HYPRE_SetMemoryLocation(HYPRE_MEMORY_DEVICE);
  const std::array<std::int32_t, 1> zero{0};
  const std::array<std::int64_t, 2> starts{0, 1};
  std::array<double, 1> x{};
  plugin<HyprePlugin>("hypre").set_up({.owned_components = zero,
                                       .unknowns = std::span(starts).first(1),
                                       .starts = starts,
                                       .columns = zero,
                                       .values = std::array{4.0}})(std::array{2.0}, x);
  report("afterwards");
  std::printf("x = %g\n", x[0]);
}
