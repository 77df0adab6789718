#include "kiln/vectors.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "embedded/la.hpp"
#include "runtime/state.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

constexpr std::int64_t most_groups = 8192;

/// The host reads pinned memory with no copy.
MemoryKind kind_for_total(const Device& device) {
  const bool can_pin =
      detail::Access::state(device)->hardware->driver->kernels_reach_pinned_memory();
  return can_pin ? MemoryKind::pinned : MemoryKind::device;
}

/// The kernels and scratch space of one precision.
class Kernels {
 public:
  Kernels(const Device& device, ElementType type)
      : device_(device),
        type_(type),
        parts_(device.allocate_bytes(most_groups * size_of(type)).with_element_type(type)),
        total_(
            device.allocate_bytes(size_of(type), kind_for_total(device)).with_element_type(type)) {
    const DeviceInfo& info = device.info();
    const int per_double = type == ElementType::float32 ? 2 : 1;
    const int block = info.is_gpu ? std::min(256, info.max_group_size) : 1;
    const int width = info.is_gpu ? 1 : 16 * per_double;
    const int sum_steps = info.is_gpu ? 8 * per_double : 512;
    sum_tile_ = block * width * sum_steps;
    const BuildOptions options{
        .defines = {{"real", to_string(type)},
                    {"BLOCK", block},
                    {"WIDTH", width},
                    {"STEPS", info.is_gpu ? 2 * per_double : 512},
                    {"SUM_STEPS", sum_steps},
                    {"FINAL_BLOCK", info.is_gpu ? std::min(1024, info.max_group_size) : 16}}};
    const Source source("vectors.okl", embedded::vectors_okl);
    const auto build = [&](const std::string& name) {
      return device.build(source, "vector_" + name, options);
    };
    copy = build("copy");
    scale = build("scale");
    axpy = build("axpy");
    dot = build("dot");
    weighted_dot = build("weighted_dot");
    squares = build("squares");
    weighted_squares = build("weighted_squares");
    axpy_weighted_dot = build("axpy_weighted_dot");
    add_parts_ = build("add_parts");
  }

  [[nodiscard]] std::int64_t count(const Memory& vector) const {
    return static_cast<std::int64_t>(vector.size_bytes() / size_of(type_));
  }

  /// Launches a summing kernel over vectors of the size of `like`.
  template <class... Arguments>
  void sum_into(const Memory& result, const Kernel& kernel, const Memory& like,
                const Arguments&... arguments) const {
    require(result.element_type() == type_ && count(result) == 1,
            "a sum of {0} needs a result of one {0}, but this has {1} of {2}", to_string(type_),
            result.size_bytes() / size_of(result.element_type()), to_string(result.element_type()));
    const auto turn = turns_.take(device_);
    const std::int64_t n = count(like);
    const std::int64_t all_tiles = std::max<std::int64_t>(1, (n + sum_tile_ - 1) / sum_tile_);
    const auto tiles = static_cast<int>((all_tiles + most_groups - 1) / most_groups);
    const auto groups = static_cast<int>((all_tiles + tiles - 1) / tiles);
    kernel(n, groups, tiles, groups == 1 ? result : parts_, arguments...);
    if (groups > 1) add_parts_(groups, parts_, result);
  }

  template <class... Arguments>
  [[nodiscard]] double sum(const Kernel& kernel, const Memory& like,
                           const Arguments&... arguments) const {
    const auto turn = turns_.take(device_);
    sum_into(total_, kernel, like, arguments...);
    return type_ == ElementType::float32 ? read_total<float>() : read_total<double>();
  }

  /// The root of a sum of squares. If that is out of range it is taken again, on scaled entries.
  template <class... Vectors>
  [[nodiscard]] double root(const Kernel& kernel, const Memory& like,
                            const Vectors&... vectors) const {
    const bool is_float = type_ == ElementType::float32;
    const double plain = sum(kernel, like, 1.0, vectors...);
    const bool is_tiny = plain < (is_float ? 0x1p-90 : 0x1p-900);
    if (!is_tiny && !std::isinf(plain)) return std::sqrt(plain);
    const double large = is_float ? 0x1p90 : 0x1p600;
    const double factor = is_tiny ? large : 1 / large;
    const double scaled = std::sqrt(sum(kernel, like, factor, vectors...)) / factor;
    // Large entries of weight zero make the plain sum tiny, and overflow when they are scaled.
    return std::isfinite(scaled) ? scaled : std::sqrt(plain);
  }

  Kernel copy, scale, axpy, dot, weighted_dot, squares, weighted_squares, axpy_weighted_dot;

 private:
  template <class Real>
  [[nodiscard]] double read_total() const {
    const Buffer<Real> total(total_);
    if (!total.is_host_accessible()) return total.download().front();
    total.device().finish();
    return *total.data();
  }

  Device device_;
  mutable detail::Turns turns_;  // For `parts_` and `total_`.
  ElementType type_;
  Memory parts_;
  Memory total_;
  std::int64_t sum_tile_ = 0;
  Kernel add_parts_;
};

void require_apart(const char* call, const Memory& written, const Memory& read) {
  require(!written.overlaps(read), "{}: the vector that is written overlaps another", call);
}

}  // namespace

class VectorKernels::State {
 public:
  explicit State(Device device) : device_(std::move(device)) {}

  /// The kernels for the vectors of one call, once these are seen to match.
  const Kernels& kernels_for(const char* call, std::initializer_list<const Memory*> vectors) {
    const Memory& first = **vectors.begin();
    const ElementType type = first.element_type();
    for (const Memory* vector : vectors) {
      require(vector->element_type() == ElementType::float64 ||
                  vector->element_type() == ElementType::float32,
              "{}: vectors hold double or float, but one holds {}", call,
              to_string(vector->element_type()));
      require(vector->element_type() == type, "{}: one vector holds {} and another {}", call,
              to_string(type), to_string(vector->element_type()));
      require(vector->size_bytes() == first.size_bytes(),
              "{}: one vector has {} entries and another {}", call,
              first.size_bytes() / size_of(type), vector->size_bytes() / size_of(type));
    }
    const std::scoped_lock lock(mutex_);
    std::optional<Kernels>& kernels = type == ElementType::float32 ? single_ : double_;
    return kernels ? *kernels : kernels.emplace(device_, type);
  }

  const Kernels& kernels_for_update(const Memory& x, const Memory& y, const Memory& w) {
    const char* const call = "axpy_weighted_dot";
    require_apart(call, y, x);
    require_apart(call, y, w);
    return kernels_for(call, {&x, &y, &w});
  }

 private:
  Device device_;
  std::mutex mutex_;
  std::optional<Kernels> single_;
  std::optional<Kernels> double_;
};

VectorKernels::VectorKernels(const Device& device) : state_(std::make_shared<State>(device)) {}

void VectorKernels::copy(const Memory& x, const Memory& y) const {
  require_apart("copy", y, x);
  const Kernels& kernels = state_->kernels_for("copy", {&x, &y});
  kernels.copy(kernels.count(x), x, y);
}

void VectorKernels::scale(double alpha, const Memory& x) const {
  const Kernels& kernels = state_->kernels_for("scale", {&x});
  kernels.scale(kernels.count(x), alpha, x);
}

void VectorKernels::axpy(double alpha, const Memory& x, const Memory& y) const {
  require_apart("axpy", y, x);
  const Kernels& kernels = state_->kernels_for("axpy", {&x, &y});
  kernels.axpy(kernels.count(x), alpha, x, y);
}

double VectorKernels::dot(const Memory& x, const Memory& y) const {
  const Kernels& kernels = state_->kernels_for("dot", {&x, &y});
  return kernels.sum(kernels.dot, x, x, y);
}

void VectorKernels::dot(const Memory& x, const Memory& y, const Memory& result) const {
  const Kernels& kernels = state_->kernels_for("dot", {&x, &y});
  kernels.sum_into(result, kernels.dot, x, x, y);
}

double VectorKernels::weighted_dot(const Memory& w, const Memory& x, const Memory& y) const {
  const Kernels& kernels = state_->kernels_for("weighted_dot", {&w, &x, &y});
  return kernels.sum(kernels.weighted_dot, x, w, x, y);
}

void VectorKernels::weighted_dot(const Memory& w, const Memory& x, const Memory& y,
                                 const Memory& result) const {
  const Kernels& kernels = state_->kernels_for("weighted_dot", {&w, &x, &y});
  kernels.sum_into(result, kernels.weighted_dot, x, w, x, y);
}

double VectorKernels::norm(const Memory& x) const {
  const Kernels& kernels = state_->kernels_for("norm", {&x});
  return kernels.root(kernels.squares, x, x);
}

double VectorKernels::weighted_norm(const Memory& w, const Memory& x) const {
  const Kernels& kernels = state_->kernels_for("weighted_norm", {&w, &x});
  return kernels.root(kernels.weighted_squares, x, w, x);
}

double VectorKernels::axpy_weighted_dot(double alpha, const Memory& x, const Memory& y,
                                        const Memory& w) const {
  const Kernels& kernels = state_->kernels_for_update(x, y, w);
  return kernels.sum(kernels.axpy_weighted_dot, x, alpha, x, y, w);
}

void VectorKernels::axpy_weighted_dot(double alpha, const Memory& x, const Memory& y,
                                      const Memory& w, const Memory& result) const {
  const Kernels& kernels = state_->kernels_for_update(x, y, w);
  kernels.sum_into(result, kernels.axpy_weighted_dot, x, alpha, x, y, w);
}

}  // namespace kiln
