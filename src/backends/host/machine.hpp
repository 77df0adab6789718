#pragma once
#include <cstddef>
#include <string>

namespace kiln::backend {

struct Processor {
  std::string description;
  std::string architecture;  ///< Such as "x86-64 AVX2".
  std::string identity;      ///< Its model and every feature: what `-march=native` depends on.
  int vector_bytes = 16;
};

[[nodiscard]] const Processor& host_processor();

/// The processors' worth of time that a container allows this process; 0 if there is no limit.
[[nodiscard]] int processor_quota();

/// The machine's memory, or a container's limit if that is lower.
[[nodiscard]] std::size_t host_memory_bytes();

/// Memory aligned to 128 bytes, in huge pages if it is large. Null if the machine could not back
/// it: Linux would grant the request, and kill the process when the pages are touched.
[[nodiscard]] void* allocate_host(std::size_t bytes);
void release_host(void* address, std::size_t bytes) noexcept;

}  // namespace kiln::backend
