// Which device a rank takes, and whether MPI can reach it.
#include <algorithm>

#include "comm/transport.hpp"
#include "kiln/device.hpp"
#include "runtime/backend.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

/// Nothing unless the back end has several GPUs. It opens no other: an idle context costs memory.
std::optional<Device> gpu_in_turn(std::string_view backend, int turn) {
  const std::vector<DeviceInfo> devices = probe_backend(backend).devices;
  std::vector<int> gpus;
  for (int index = 0; index < std::ssize(devices); ++index) {
    if (devices[index].is_gpu) gpus.push_back(index);
  }
  if (gpus.size() < 2) return std::nullopt;
  return Device(fmt::format("{}:{}", backend, gpus[turn % gpus.size()]));
}

}  // namespace

Device Comm::device(std::string_view name) const {
  const std::string asked = name.empty() ? environment_variable("KILN_DEVICE") : std::string(name);
  if (size() == 1 || asked.find_first_of(":@") != std::string::npos) return Device(name);
  for (const backend::Backend& backend : backend::all()) {
    const bool is_candidate = asked.empty()
                                  ? backend.may_have_gpu != nullptr && backend.may_have_gpu()
                                  : &backend == &backend::find(asked);
    if (!is_candidate) continue;
    if (std::optional<Device> gpu = gpu_in_turn(backend.name, local_rank())) return *gpu;
  }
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
  return transport_ && transport_->reaches(device.backend());
}

}  // namespace kiln
