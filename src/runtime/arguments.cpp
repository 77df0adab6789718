#include "runtime/arguments.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "support/fail.hpp"

namespace kiln {

void Argument::set_value(const void* value, std::size_t size, ElementType type) {
  kind_ = Kind::value;
  value_bytes_ = size;
  value_type_ = type;
  if (size > small_value_.size()) large_value_.reset(new std::byte[size]);
  if (size > 0) std::memcpy(large_value_ ? large_value_.get() : small_value_.data(), value, size);
}

Argument Argument::from_bytes(std::span<const std::byte> bytes, ElementType type) {
  require(type == ElementType::opaque || bytes.size() == size_of(type),
          "a value of type {} has {} bytes, not {}", to_string(type), size_of(type), bytes.size());
  Argument argument;
  argument.set_value(bytes.data(), bytes.size(), type);
  return argument;
}

Argument Argument::from_address(const void* address) {
  Argument argument;
  argument.set_value(&address, sizeof address, ElementType::opaque);
  argument.kind_ = Kind::address;
  return argument;
}

namespace detail {
namespace {

static_assert(static_cast<int>(okl::ScalarKind::float64) == static_cast<int>(ElementType::float64));

ElementType element_type(const okl::Parameter& parameter) {
  return static_cast<ElementType>(parameter.scalar);
}

/// Calls `visit` with a zero of the C++ type that `type` names.
template <class Visitor>
bool with_number(ElementType type, Visitor visit) {
  using enum ElementType;
  // clang-format off
  switch (type) {
    case boolean: return visit(false);
    case int8: return visit(std::int8_t{});
    case uint8: return visit(std::uint8_t{});
    case int16: return visit(std::int16_t{});
    case uint16: return visit(std::uint16_t{});
    case int32: return visit(std::int32_t{});
    case uint32: return visit(std::uint32_t{});
    case int64: return visit(std::int64_t{});
    case uint64: return visit(std::uint64_t{});
    case float32: return visit(0.0F);
    case float64: return visit(0.0);
    default: return false;
  }
  // clang-format on
}

/// Whether C defines the conversion's result: it does not where a value overflows a signed integer,
/// or a real overflows any integer.
template <class To, class From>
bool is_convertible(From value) {
  if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, bool>) {
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    const From limit = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    return value < limit && std::trunc(value) >= (std::is_signed_v<To> ? -limit : 0);
  } else {
    return std::is_unsigned_v<To> || std::in_range<To>(+value);
  }
}

bool convert(ElementType from, const std::byte* value, ElementType to, std::byte* result) {
  return with_number(from, [&](auto given) {
    std::memcpy(&given, value, sizeof given);
    return with_number(to, [&](auto wanted) {
      if (!is_convertible<decltype(wanted)>(given)) return false;
      wanted = static_cast<decltype(wanted)>(+given);
      std::memcpy(result, &wanted, sizeof wanted);
      return true;
    });
  });
}

/// Integers of one size may differ in sign, as they may in C's aliasing rule.
bool can_point_to(ElementType wanted, ElementType held) {
  if (wanted == held || wanted == ElementType::opaque || held == ElementType::opaque) return true;
  return std::max(wanted, held) < ElementType::float32 && size_of(wanted) == size_of(held);
}

/// The device that owns `argument`, if kernels on `hardware` cannot reach it.
const Hardware* foreign_owner(const Argument& argument, const Hardware& hardware) {
  const Memory* memory = Access::memory_of(argument);
  if (memory == nullptr || hardware.reaches(*memory)) return nullptr;
  return Access::allocation(*memory)->device->hardware.get();
}

void* pointer_of(const Argument& argument) {
  if (const Memory* memory = Access::memory_of(argument)) return memory->address();
  void* pointer = nullptr;
  std::memcpy(&pointer, Access::bytes_of(argument).data(), sizeof pointer);
  return pointer;
}

/// One parameter of a kernel, and the checks on what is passed to it.
struct Binding {
  const okl::KernelInfo& kernel;
  const okl::Parameter& parameter;

  [[noreturn]] void refuse(std::string_view given) const {
    fail(ErrorKind::invalid_argument,
         "kernel '{}', argument '{}': expected {}, but got {}\n{}: note: declared here",
         kernel.name, parameter.name, parameter.type, given, parameter.place);
  }

  [[nodiscard]] void* pointer(const Argument& argument, const Hardware& hardware) const {
    if (Access::is_value(argument)) refuse("a value; pass a buffer, or nullptr");
    void* address = pointer_of(argument);
    const Memory* memory = Access::memory_of(argument);
    if (memory == nullptr) return address;
    if (!can_point_to(element_type(parameter), memory->element_type())) {
      refuse(fmt::format("a buffer of {}", to_string(memory->element_type())));
    }
    if (const Hardware* owner = foreign_owner(argument, hardware)) {
      refuse(fmt::format("a {}buffer on {}, which kernels on {} cannot reach",
                         memory->kind() == MemoryKind::pinned ? "pinned " : "", owner->name,
                         hardware.name));
    }
    if ((reinterpret_cast<std::uintptr_t>(address) & (parameter.alignment - 1)) != 0) {
      refuse(fmt::format("a slice that is not aligned to {} bytes", parameter.alignment));
    }
    return address;
  }

  void value(const Argument& argument, std::byte* result) const {
    if (!Access::is_value(argument)) refuse("a buffer or pointer");
    const std::span<const std::byte> bytes = Access::bytes_of(argument);
    const ElementType given = Access::type_of(argument);
    const ElementType wanted = parameter.lanes == 1 ? element_type(parameter) : ElementType::opaque;
    if (given == wanted || given == ElementType::opaque) {
      if (bytes.size() != parameter.size) {
        refuse(fmt::format("a value of {} bytes rather than {}", bytes.size(), parameter.size));
      }
      std::memcpy(result, bytes.data(), bytes.size());
    } else if (wanted == ElementType::opaque) {
      refuse(fmt::format("a number of type {}", to_string(given)));
    } else if (!convert(given, bytes.data(), wanted, result)) {
      refuse(fmt::format("a number of type {} that is out of its range", to_string(given)));
    }
  }
};

[[noreturn]] void refuse_count(const okl::KernelInfo& kernel, std::size_t given) {
  std::string signature;
  for (const okl::Parameter& parameter : kernel.parameters) {
    signature +=
        fmt::format("{}{} {}", signature.empty() ? "" : ", ", parameter.type, parameter.name);
  }
  fail(ErrorKind::invalid_argument,
       "kernel '{0}' takes {1} arguments, but got {2}\n{3}: note: declared here, as {0}({4})",
       kernel.name, kernel.parameters.size(), given, kernel.place, signature);
}

}  // namespace

ArgumentPack::ArgumentPack(const okl::KernelInfo& kernel, const Hardware& hardware,
                           std::span<const Argument> arguments)
    : kernel_(kernel.name) {
  if (arguments.size() != kernel.parameters.size()) refuse_count(kernel, arguments.size());
  for (const Argument& argument : arguments) {
    const Binding binding{kernel, kernel.parameters[count_]};
    if (binding.parameter.is_pointer) {
      append_pointer(binding.pointer(argument, hardware));
    } else {
      binding.value(argument, append(binding.parameter.size, false));
    }
  }
}

ArgumentPack::ArgumentPack(std::string_view kernel, const Hardware& hardware,
                           std::span<const Argument> arguments)
    : kernel_(kernel) {
  for (const Argument& argument : arguments) {
    if (Access::is_value(argument)) {
      const std::span<const std::byte> bytes = Access::bytes_of(argument);
      std::memcpy(append(bytes.size(), false), bytes.data(), bytes.size());
    } else if (const Hardware* owner = foreign_owner(argument, hardware)) {
      fail(ErrorKind::invalid_argument, "kernel '{}', argument {}: {} cannot reach a buffer on {}",
           kernel, count_ + 1, hardware.name, owner->name);
    } else {
      append_pointer(pointer_of(argument));
    }
  }
}

std::byte* ArgumentPack::append(std::size_t bytes, bool is_pointer) {
  // A type's alignment divides its size.
  const std::size_t alignment = std::size_t{1} << std::countr_zero(bytes | 128);
  const std::size_t first = (used_bytes_ + alignment - 1) & ~(alignment - 1);
  require(count_ < max_count && first + bytes <= max_bytes,
          "kernel '{}': a launch takes at most {} arguments, of {} bytes in all", kernel_,
          max_count, max_bytes);
  used_bytes_ = first + bytes;
  slots_[count_] = {static_cast<std::uint32_t>(bytes), is_pointer};
  addresses_[count_++] = values_.data() + first;
  return values_.data() + first;
}

void ArgumentPack::append_pointer(const void* pointer) {
  std::memcpy(append(sizeof pointer, true), &pointer, sizeof pointer);
}

}  // namespace detail
}  // namespace kiln
