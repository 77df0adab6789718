#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bench/measure/library.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// An installed libCEED and the resource to use, such as "/gpu/cuda/gen".
struct LibCeed {
  static constexpr const char* gpu_resource = "/gpu/cuda/gen";
  static constexpr const char* cpu_resource = "/cpu/self/avx/blocked";

  /// Throws if the library does not load, or cannot provide the resource.
  LibCeed(std::string install_prefix, std::string resource_name);

  [[nodiscard]] bool is_on_gpu() const { return resource.starts_with("/gpu"); }

  std::string prefix;
  std::string resource;
  Library library;
};

/// The libCEED that the command line names, with the resource that suits `device`.
[[nodiscard]] std::optional<LibCeed> open_libceed(const Options& options, const Device& device);

/// A libCEED object. The library counts references, so these may be destroyed in any order.
using Handle = std::shared_ptr<void>;

/// A libCEED context, with calls that throw its error messages.
class CeedContext {
 public:
  // The values of libCEED's enumerations, from ceed/types.h.
  static constexpr int host_memory = 0;
  static constexpr int copy_values = 0;

  explicit CeedContext(const LibCeed& libceed);

  template <class... Arguments>
  void call(const std::string& function, Arguments... arguments) const {
    if (library_.call(function, arguments...) != 0) fail();
  }

  /// Calls `{type}Create{form}`.
  template <class... Arguments>
  [[nodiscard]] Handle create(const std::string& type, const char* form,
                              Arguments... arguments) const {
    void* object = nullptr;
    call(type + "Create" + form, ceed_.get(), arguments..., &object);
    return own(type, object);
  }

  /// A handle such as CEED_VECTOR_ACTIVE.
  [[nodiscard]] void* constant(const std::string& name) const {
    return *static_cast<void**>(library_.symbol(name));
  }

  [[nodiscard]] Handle vector(std::size_t size) const;
  [[nodiscard]] Handle vector(std::span<const double> values) const;
  [[nodiscard]] Handle restriction(int element_size, int components, std::int64_t component_stride,
                                   std::size_t size, std::span<const std::int32_t> offsets) const;
  [[nodiscard]] Handle tensor_basis(int dimension, int components, int order, int points,
                                    bool is_lobatto) const;
  [[nodiscard]] Handle operator_of(const Handle& function) const;
  void apply(const Handle& op, const Handle& input, const Handle& output) const;

  [[nodiscard]] const Library& library() const { return library_; }

 private:
  [[nodiscard]] Handle own(const std::string& type, void* object) const;
  [[nodiscard]] std::string message(void* ceed) const;
  [[noreturn]] void fail() const;

  Library library_;
  Handle ceed_;
};

}  // namespace kiln::bench
