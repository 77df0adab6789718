#pragma once
// The part of OpenCL that Kiln uses, declared here so that Kiln builds without its headers.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/backend.hpp"

namespace kiln::backend::opencl {

using Status = std::int32_t;
using Count = std::uint32_t;
using Bits = std::uint64_t;
using Handle = void*;
using Query = Status (*)(Handle object, Count name, std::size_t capacity, void* value,
                         std::size_t* bytes);
using PairQuery = Status (*)(Handle object, Handle device, Count name, std::size_t capacity,
                             void* value, std::size_t* bytes);
using Release = Status (*)(Handle object);

/// The names of queries, as the standard spells them after `CL_`.
enum Name : Count {
  device_type = 0x1000,
  device_vendor_id = 0x1001,
  device_max_compute_units = 0x1002,
  device_max_work_group_size = 0x1004,
  device_max_mem_alloc_size = 0x1010,
  device_double_fp_config = 0x1032,
  device_native_vector_width_float = 0x103A,
  device_global_mem_size = 0x101F,
  device_local_mem_size = 0x1023,
  device_name = 0x102B,
  driver_version = 0x102D,
  device_version = 0x102F,
  device_svm_capabilities = 0x1053,
  device_partition_equally = 0x1086,
  queue_context = 0x1090,
  queue_device = 0x1091,
  queue_properties = 0x1093,
  program_binary_sizes = 0x1165,
  program_binaries = 0x1166,
  program_build_log = 0x1183,
  profiling_command_end = 0x1283,
  device_warp_size_nv = 0x4003,
  device_wavefront_width_amd = 0x4043,
  device_sub_group_sizes_intel = 0x4108,
};

inline constexpr Bits device_type_gpu = 1 << 2;
inline constexpr Bits device_type_all = 0xFFFFFFFF;
inline constexpr Bits queue_out_of_order = 1 << 0;
inline constexpr Bits queue_profiling = 1 << 1;
inline constexpr Bits svm_coarse_grain = 1 << 0;
inline constexpr Bits svm_fine_grain = 1 << 1;
inline constexpr Bits memory_read_write = 1 << 0;
inline constexpr Bits memory_fine_grain = 1 << 10;
inline constexpr Bits memory_unrestricted_size_intel = 1 << 23;
inline constexpr Status allocation_failure = -4;
inline constexpr Status invalid_kernel_name = -46;

struct Api {
  Status (*platforms)(Count capacity, Handle* platforms, Count* count);
  Status (*devices)(Handle platform, Bits type, Count capacity, Handle* devices, Count* count);
  Status (*split_device)(Handle device, const std::intptr_t* how, Count capacity, Handle* parts,
                         Count* count);
  Handle (*create_context)(const std::intptr_t* properties, Count count, const Handle* devices,
                           void* callback, void* data, Status* status);
  Handle (*create_queue)(Handle context, Handle device, Bits properties, Status* status);
  Status (*flush)(Handle queue);
  Status (*finish)(Handle queue);
  Status (*marker)(Handle queue, Count count, const Handle* events, Handle* event);
  Status (*barrier)(Handle queue, Count count, const Handle* events, Handle* event);
  Status (*wait)(Count count, const Handle* events);

  void* (*allocate)(Handle context, Bits flags, std::size_t bytes, Count alignment);
  void (*release_memory)(Handle context, void* address);
  Status (*copy)(Handle queue, Count blocking, void* destination, const void* source,
                 std::size_t bytes, Count count, const Handle* events, Handle* event);
  Status (*fill)(Handle queue, void* address, const void* pattern, std::size_t pattern_bytes,
                 std::size_t bytes, Count count, const Handle* events, Handle* event);

  Handle (*program_from_source)(Handle context, Count count, const char** texts,
                                const std::size_t* lengths, Status* status);
  Handle (*program_from_binary)(Handle context, Count count, const Handle* devices,
                                const std::size_t* lengths, const char** binaries,
                                Status* binary_status, Status* status);
  Status (*build)(Handle program, Count count, const Handle* devices, const char* options,
                  void* callback, void* data);
  Handle (*create_kernel)(Handle program, const char* name, Status* status);
  Status (*set_value)(Handle kernel, Count index, std::size_t bytes, const void* value);
  Status (*set_pointer)(Handle kernel, Count index, const void* address);
  Status (*launch)(Handle queue, Handle kernel, Count axes, const std::size_t* offset,
                   const std::size_t* global, const std::size_t* local, Count count,
                   const Handle* events, Handle* event);

  Query device_info, queue_info, program_info, profiling_info;
  PairQuery build_info;
  Release retain_context, retain_queue;
  Release release_context, release_queue, release_event, release_program, release_kernel;
};

/// Opens the system's loader, or throws `ErrorKind::unavailable`.
[[nodiscard]] const Api& cl();

/// Throws unless `status` is success. `action` is such as "launch".
void check(Status status, std::string_view action);

/// An object that is released with its last owner.
using Owned = std::shared_ptr<void>;
[[nodiscard]] Owned own(Handle object, Status status, Release release, std::string_view action);

/// The answer to a query; zero if the object does not know it.
template <class T>
[[nodiscard]] T ask(Query query, Handle object, Name name) {
  T value{};
  return query(object, name, sizeof value, &value, nullptr) == 0 ? value : T{};
}

[[nodiscard]] std::string device_text(Handle device, Name name);

/// Before Xe-HPC, Intel's GPUs keep a buffer below 4 GiB unless it is allocated with
/// `memory_unrestricted_size_intel`, and all kernels are built with `large_buffer_flag`.
[[nodiscard]] bool needs_large_buffer_flags(Handle device);
inline constexpr const char* large_buffer_flag = "-cl-intel-greater-than-4GB-buffer-required";

/// The compiler inside a device's driver.
[[nodiscard]] std::unique_ptr<Compiler> make_compiler(Owned context, Handle device);

/// Intel's offline compiler, for a GPU such as "pvc" that need not be present.
[[nodiscard]] std::unique_ptr<Compiler> make_offline_compiler(std::string_view architecture);

/// Builds a program for `device`, and returns the log or throws it.
std::string build_program(Handle program, Handle device, const std::string& options);

}  // namespace kiln::backend::opencl
