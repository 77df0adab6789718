#pragma once
// The part of CUDA's driver interface and of NVRTC that Kiln uses, which HIP and hiprtc mirror. It
// is declared here so that Kiln builds with neither installed.
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend.hpp"
#include "support/shared_library.hpp"

namespace kiln::backend::gpu {

using Status = int;
using Handle = void*;

// The two vendors agree on these.
inline constexpr Status out_of_memory = 2;
inline constexpr Status not_found = 500;
inline constexpr unsigned attach_globally = 1;
inline constexpr int relaxed_capture = 2;
inline constexpr int function_max_threads = 0;
inline constexpr int function_max_dynamic_shared = 8;

struct Api {
  std::string_view name;
  Status (*init)(unsigned flags);
  Status (*device_count)(int* count);
  Status (*device)(int* device, int index);
  Status (*device_name)(char* name, int capacity, int device);
  Status (*device_memory)(std::size_t* bytes, int device);
  Status (*device_attribute)(int* value, int attribute, int device);
  Status (*retain_context)(Handle* context, int device);
  Status (*current_context)(Handle* context);
  Status (*set_context)(Handle context);
  Status (*current_device)(int* device);
  Status (*synchronize)();

  Status (*allocate)(void** address, std::size_t bytes);
  Status (*allocate_pinned)(void** address, std::size_t bytes, unsigned flags);
  Status (*allocate_managed)(void** address, std::size_t bytes, unsigned flags);
  Status (*release)(void* address);
  Status (*release_pinned)(void* address);
  Status (*copy)(void* destination, const void* source, std::size_t bytes, Handle stream);
  Status (*fill)(void* address, unsigned char value, std::size_t bytes, Handle stream);

  Status (*create_stream)(Handle* stream, unsigned flags);
  Status (*destroy_stream)(Handle stream);
  Status (*finish_stream)(Handle stream);
  Status (*stream_wait)(Handle stream, Handle event, unsigned flags);
  Status (*create_event)(Handle* event, unsigned flags);
  Status (*destroy_event)(Handle event);
  Status (*record_event)(Handle event, Handle stream);
  Status (*wait_for_event)(Handle event);
  Status (*milliseconds_between)(float* milliseconds, Handle start, Handle end);

  Status (*load_module)(Handle* module, const void* image);
  Status (*unload_module)(Handle module);
  Status (*function)(Handle* function, Handle module, const char* name);
  Status (*function_attribute)(int* value, int attribute, Handle function);
  Status (*set_function_attribute)(Handle function, int attribute, int value);  ///< May be null.
  Status (*launch)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned group_x, unsigned group_y, unsigned group_z, unsigned shared_bytes,
                   Handle stream, void** arguments, void** extra);

  /// Before ROCm 5.3, a capture runs a module's kernels at once and records none.
  bool captures_launches = true;
  Status (*begin_capture)(Handle stream, int mode);
  Status (*capture_status)(Handle stream, int* status);
  Status (*end_capture)(Handle stream, Handle* graph);
  Status (*instantiate_graph)(Handle* executable, Handle graph, unsigned long long flags);
  Status (*destroy_graph)(Handle graph);
  Status (*launch_graph)(Handle executable, Handle stream);
  Status (*destroy_executable_graph)(Handle executable);

  // For HIP alone; see grain.hpp.
  bool (*is_coarse_grained)(void* address, std::size_t bytes);
  Status (*variable)(void** address, std::size_t* bytes, Handle module, const char* name);
  unsigned pinned_flags, event_flags;

  std::string (*describe_status)(Status status);
  std::string (*architecture)(int device);
  std::unique_ptr<Compiler> (*compiler)(std::string_view architecture);

  /// The vendor's numbers for `device_attribute`.
  struct {
    int max_group_size, shared_bytes, sub_group_size, compute_units;
  } attributes;

  /// Throws unless `status` is success. `action` is such as "launch".
  void check(Status status, std::string_view action) const;
  [[nodiscard]] int attribute(int number, int device_handle) const;
};

/// Each of these throws `ErrorKind::unavailable` if the driver does not start or has no device.
[[nodiscard]] int count_devices(const Api& api);
[[nodiscard]] DeviceInfo describe_device(const Api& api, int index);
[[nodiscard]] std::unique_ptr<Driver> open_device(const Api& api, int index);

/// The GPU that the vendor's runtime would use on this thread. It makes no context.
[[nodiscard]] int current_device(const Api& api);

/// NVRTC or hiprtc.
class RuntimeCompiler {
 public:
  /// `prefix` starts each function's name; `product` is what the library calls machine code.
  RuntimeCompiler(const SharedLibrary& library, std::string_view prefix, std::string_view product);

  /// Gives the code and the log, or throws `ErrorKind::compilation` with the log.
  [[nodiscard]] Code compile(const Job& job, std::vector<std::string> flags) const;

 private:
  std::string prefix_;
  Status (*create_)(Handle* program, const char* source, const char* name, int header_count,
                    const char* const* headers, const char* const* header_names) = nullptr;
  Status (*compile_)(Handle program, int count, const char* const* flags) = nullptr;
  Status (*destroy_)(Handle* program) = nullptr;
  Status (*log_size_)(Handle program, std::size_t* bytes) = nullptr;
  Status (*log_)(Handle program, char* text) = nullptr;
  Status (*code_size_)(Handle program, std::size_t* bytes) = nullptr;
  Status (*code_)(Handle program, char* bytes) = nullptr;
  const char* (*describe_)(Status status) = nullptr;
};

}  // namespace kiln::backend::gpu
