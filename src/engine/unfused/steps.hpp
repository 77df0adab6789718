#pragma once
#include <array>
#include <concepts>
#include <initializer_list>

#include "engine/restriction_state.hpp"

namespace kiln::engine {

/// The kernels of kernels/steps.okl.
enum class Step : std::uint8_t {
  gather_indexed,
  scatter_indexed,
  move_local,
  orient,
  contract,
  repeat,
  tabulate,
  evaluate_points,
  integrate_points,
  place_entries,
};

constexpr std::size_t step_count = 10;

struct StepArgument {
  StepArgument(Memory values) : memory(std::move(values)), is_memory(true) {}
  template <std::integral T>
  StepArgument(T value) : number(static_cast<std::int64_t>(value)) {}

  Memory memory;
  std::int64_t number = 0;
  bool is_memory = false;
};

/// Runs steps on a device, and builds each at its first use.
class Steps {
 public:
  Steps(Device device, Precision precision) : Steps(std::move(device), precision, precision) {}
  Steps(Device device, Precision precision, Precision held)
      : device_(std::move(device)), precision_(precision), held_(held) {}

  void run(Step step, std::size_t count, std::initializer_list<StepArgument> arguments);

  [[nodiscard]] const Device& device() const noexcept { return device_; }
  [[nodiscard]] Precision precision() const noexcept { return precision_; }
  [[nodiscard]] Memory upload(const std::vector<double>& values) const;
  /// The first `count` entries of `scratch`, which grows if need be.
  [[nodiscard]] Memory reserve(Memory& scratch, std::size_t count) const;
  [[nodiscard]] Memory slice(const Memory& values, std::size_t first, std::size_t count) const;
  void set_to_one(const Memory& values);

 private:
  Device device_;
  Precision precision_;
  Precision held_;
  std::array<Kernel, step_count> kernels_;
  Memory one_;
};

/// The precision of a vector; throws, naming `what`, if it holds neither double nor float.
[[nodiscard]] Precision precision_of(std::string_view what, const Memory& vector);

/// The element of each slot of point lists.
[[nodiscard]] Buffer<std::int32_t> slot_owners(const RestrictionState& lists);

}  // namespace kiln::engine
