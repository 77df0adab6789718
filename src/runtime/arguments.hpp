#pragma once
#include <array>
#include <span>
#include <string_view>

#include "okl/translate.hpp"
#include "runtime/state.hpp"

namespace kiln::detail {

/// A launch's arguments, checked, converted and laid out as a back end takes them. It lives on the
/// stack, and only the part in use is touched.
class ArgumentPack {
 public:
  static constexpr std::size_t max_count = 256;
  static constexpr std::size_t max_bytes = 32'000;

  /// Throws, naming the kernel and the parameter, unless the arguments fit the signature.
  ArgumentPack(const okl::KernelInfo& kernel, const Hardware& hardware,
               std::span<const Argument> arguments);

  /// For a native kernel, whose signature is not known.
  ArgumentPack(std::string_view kernel, const Hardware& hardware,
               std::span<const Argument> arguments);

  ArgumentPack(const ArgumentPack&) = delete;
  ArgumentPack& operator=(const ArgumentPack&) = delete;

  [[nodiscard]] std::span<void* const> addresses() const { return {addresses_.data(), count_}; }
  [[nodiscard]] std::span<const backend::Slot> slots() const { return {slots_.data(), count_}; }

 private:
  std::byte* append(std::size_t bytes, bool is_pointer);
  void append_pointer(const void* pointer);

  std::string_view kernel_;
  std::size_t count_ = 0;
  std::size_t used_bytes_ = 0;
  std::array<void*, max_count> addresses_;
  std::array<backend::Slot, max_count> slots_;
  alignas(128) std::array<std::byte, max_bytes> values_;
};

}  // namespace kiln::detail
