#pragma once
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "kiln/buffer.hpp"
#include "kiln/build.hpp"

namespace kiln {

namespace detail {
struct KernelState;
}

/// One argument of a launch: memory, a number, or a struct passed by value. It holds a copy, so it
/// may outlive what it was made from.
class Argument {
 public:
  /// A null pointer.
  Argument(std::nullptr_t = nullptr) noexcept {}
  Argument(Memory memory) noexcept : memory_(std::move(memory)) {}

  /// A number is converted to the parameter's type as C would; a struct must match it in size.
  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T> &&
           !std::is_null_pointer_v<T>) Argument(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      set_value(&value, sizeof(T), element_type_of<std::underlying_type_t<T>>());
    } else {
      set_value(&value, sizeof(T), element_type_of<T>());
    }
  }

  /// A value whose type is known only at run time.
  [[nodiscard]] static Argument from_bytes(std::span<const std::byte> bytes,
                                           ElementType type = ElementType::opaque);

  /// A raw address that the device can use. Nothing about it is checked.
  [[nodiscard]] static Argument from_address(const void* address);

 private:
  friend struct detail::Access;
  enum class Kind : std::uint8_t { memory, address, value };
  void set_value(const void* value, std::size_t size, ElementType type);

  Memory memory_;
  std::shared_ptr<std::byte[]> large_value_;
  std::array<std::byte, 128> small_value_;
  std::size_t value_bytes_ = 0;
  ElementType value_type_ = ElementType::opaque;
  Kind kind_ = Kind::memory;
};

/// The geometry of a native kernel's launch, as (x, y, z). An OKL kernel takes it from its loops.
struct LaunchSize {
  std::array<std::size_t, 3> groups{1, 1, 1};
  std::array<std::size_t, 3> group_size{1, 1, 1};
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory, on `cuda` and `hip`.
};

/// A compiled kernel, from `Device::build`. Several host threads may launch it at once.
class Kernel {
 public:
  Kernel() noexcept = default;
  explicit operator bool() const noexcept { return state_ != nullptr; }
  bool operator==(const Kernel&) const noexcept = default;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] Device device() const;
  [[nodiscard]] KernelResources resources() const;

  /// Queues the kernel on the device's current stream. Throws, naming the parameter, if the
  /// arguments do not match its signature.
  void launch(std::span<const Argument> arguments) const;

  /// Launches a native kernel. Its arguments cannot be checked, and are not converted.
  void launch(const LaunchSize& size, std::span<const Argument> arguments) const;

  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    const std::array<Argument, sizeof...(Arguments)> list{Argument(arguments)...};
    launch(list);
  }

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace kiln
