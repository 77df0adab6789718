#include "backends/gpu/grain.hpp"

namespace kiln::backend::gpu {
namespace {

/// As the HIP dialect declares it.
constexpr const char* grain_variable = "kiln_has_fine_grain";

}  // namespace

void GrainWatch::add_module(Handle module, std::string_view code) {
  if (api_.is_coarse_grained == nullptr || code.find(grain_variable) == std::string_view::npos)
    return;
  const std::lock_guard lock(mutex_);
  if (has_fine_grain_) warn(module);
  modules_.insert(module);
}

void GrainWatch::remove_module(Handle module) {
  const std::lock_guard lock(mutex_);
  modules_.erase(module);
}

void GrainWatch::add_memory(void* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (has_fine_grain_ || api_.is_coarse_grained(address, bytes)) return;
  for (Handle module : modules_) warn(module);
  has_fine_grain_ = true;
}

void GrainWatch::warn(Handle module) const {
  constexpr std::string_view action = "prepare a kernel for fine-grained memory";
  void* address = nullptr;
  std::size_t bytes = 0;
  api_.check(api_.variable(&address, &bytes, module, grain_variable), action);
  api_.check(api_.fill(address, 1, bytes, nullptr), action);
  api_.check(api_.finish_stream(nullptr), action);
}

}  // namespace kiln::backend::gpu
