// Which device a rank takes, and whether MPI can reach it.
#include <fmt/core.h>

#include <algorithm>

#include "comm/transport.hpp"
#include "kiln/device.hpp"
#include "runtime/gpus.hpp"
#include "runtime/state.hpp"
#include "support/text.hpp"

namespace kiln {

Device Comm::device(std::string_view name) const {
  const std::string asked = name.empty() ? environment_variable("KILN_DEVICE") : std::string(name);
  if (size() == 1 || asked.find_first_of(":@") != std::string::npos) return Device(name);
  if (std::optional<Device> gpu = detail::gpu_in_turn(asked, local_rank())) return *gpu;
  Device whole(name);
  const int parts = std::min(transport_->ranks().sharing_processors, whole.info().compute_units);
  if (parts == 1 || whole.info().has_separate_memory ||
      !environment_variable("OMP_NUM_THREADS").empty()) {
    return whole;
  }
  return Device::try_open(fmt::format("{}@{}/{}", whole.name(), local_rank() % parts, parts))
      .value_or(whole);
}

bool Comm::reaches(const Device& device) const {
  if (!device.info().has_separate_memory) return true;
  const std::string choice = environment_variable("KILN_GPU_AWARE_MPI");
  if (!choice.empty()) return choice != "0";
  return transport_ &&
         transport_->reaches(detail::Access::state(device)->hardware->driver->memory_runtime());
}

}  // namespace kiln
