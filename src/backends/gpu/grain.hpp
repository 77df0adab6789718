#pragma once
// The instruction of gfx90a for a floating-point atomic addition does nothing on fine-grained
// memory. So a module that uses it has a variable that makes it compare and swap instead, and that
// variable is set in every module from the moment that the device may be given such memory.
#include <mutex>
#include <set>

#include "backends/gpu/api.hpp"

namespace kiln::backend::gpu {

/// Its members are called with the device's context current.
class GrainWatch {
 public:
  explicit GrainWatch(const Api& api) : api_(api) {}

  void add_module(Handle module, std::string_view code);
  void remove_module(Handle module);
  void add_memory(void* address, std::size_t bytes);

 private:
  void warn(Handle module) const;

  const Api& api_;
  std::mutex mutex_;
  std::set<Handle> modules_;
  bool has_fine_grain_ = false;
};

}  // namespace kiln::backend::gpu
