#pragma once
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "kiln/device.hpp"
#include "object.hpp"

namespace kiln::ceed {

/// What a resource string asks for.
struct Resource {
  std::string name;        ///< In full, without its options.
  std::string device;      ///< As `Device` takes it.
  bool has_index = false;  ///< Whether it says which of several devices.
  /// The `memcheck` resources inline nothing, and check that read-only contexts stay as they were.
  bool is_checking = false;
  bool is_deterministic = false;  ///< As libCEED promises of `ref` and `magma/det` on a GPU.
  /// Whether `CEED_STRIDES_BACKEND` is [element][component][node] everywhere, and never packed.
  bool has_plain_strides = false;
};

[[nodiscard]] Resource parse_resource(const std::string& text);

/// Leaves it the thread's current GPU, so that the caller's own arrays land on the same one.
void select_device(const Device& device);

/// A function that frees what the vendor's own allocator gave for `device`.
[[nodiscard]] std::function<void(void*)> vendor_free(const Device& device);

/// Puts the device's work in order with the vendor's default stream, where libCEED's clients count
/// on finding it. Says whether it could.
bool join_default_stream(const Device& device);

/// The handler that `CEED_ERROR_HANDLER` names.
[[nodiscard]] CeedErrorHandler default_error_handler();

}  // namespace kiln::ceed

struct Ceed_private final : CeedObject_private {
  explicit Ceed_private(kiln::ceed::Resource chosen);
  ~Ceed_private() override;
  std::string describe() override;

  /// Whether the device's memory is the host's.
  [[nodiscard]] bool is_host() const noexcept { return !device.info().has_separate_memory; }
  /// Returns once the caller may use device memory that Kiln has queued work on.
  void hand_over() const {
    if (!shares_stream) device.finish();
  }
  /// Writes a line to standard error if `CEED_DEBUG` is set.
  void debug(const std::string& line) const;

  kiln::ceed::Resource resource;
  kiln::Device device;
  bool shares_stream = false;  ///< Whether Kiln's work is in the stream that the caller uses.
  CeedErrorHandler handler = kiln::ceed::default_error_handler();
  std::string message;  ///< Of the last error that was stored.
  bool is_clang = false;
  kiln::BuildOptions jit;  ///< For QFunctions' files.

  struct WorkVector {
    CeedVector vector;
    bool is_lent;
  };
  std::vector<WorkVector> work_vectors;
  std::vector<CeedBasis> bases;  ///< Those that are alive.
  std::mutex bases_mutex;
  kiln::Kernel entrywise, partial_norms;
  kiln::Buffer<double> partials;
};
