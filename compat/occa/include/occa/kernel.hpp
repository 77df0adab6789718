#pragma once
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <utility>

#include <occa/memory.hpp>

namespace occa {

namespace detail {

template <class T, class Argument, class = void>
inline constexpr bool converts_itself = false;
template <class T, class Argument>
inline constexpr bool
    converts_itself<T, Argument, std::void_t<decltype(std::declval<T&>().operator Argument())>> =
        true;

}  // namespace detail

/// One argument of a launch: memory, a raw device address, a number, or a struct by value.
class kernelArg {
 public:
  kernelArg(std::nullptr_t = nullptr) noexcept {}
  kernelArg(memory handle) noexcept : memory_(std::move(handle)) {}

  template <class T>
  kernelArg(const T* address) noexcept : kind_(Kind::address) {
    std::memcpy(&bits_, &address, sizeof(const void*));
  }

  template <class T, detail::When<detail::is_number<T>> = 0>
  kernelArg(T value) noexcept : kind_(Kind::number), type_(&number_type<T>()) {
    static_assert(sizeof(T) <= sizeof(bits_), "kernels have no such type");
    std::memcpy(&bits_, &value, sizeof(T));
  }

  template <class T, detail::When<std::is_class_v<T> || std::is_union_v<T>> = 0,
            detail::When<!std::is_convertible_v<T&, memory> && !std::is_same_v<T, kernelArg>> = 0,
            detail::When<!detail::converts_itself<T, kernelArg>> = 0>
  kernelArg(const T& value) : kernelArg(fromBytes(&value, sizeof(T))) {}

  static kernelArg fromBytes(const void* value, std::size_t bytes) {
    kernelArg argument;
    argument.kind_ = Kind::bytes;
    argument.bytes_ = std::make_shared<std::string>(static_cast<const char*>(value), bytes);
    return argument;
  }

 private:
  friend struct detail::Access;
  enum class Kind : std::uint8_t { memory, address, number, bytes };

  template <class T>
  static const dtype_t& number_type() {
    if constexpr (std::is_enum_v<T>) {
      return number_type<std::underlying_type_t<T>>();
    } else {
      return detail::builtin_dtype(static_cast<const T*>(nullptr));
    }
  }

  Kind kind_ = Kind::memory;
  memory memory_;
  std::uint64_t bits_ = 0;
  const dtype_t* type_ = nullptr;
  std::shared_ptr<const std::string> bytes_;
};

namespace detail {

inline constexpr std::size_t max_call_arguments = 128;

template <std::size_t>
using ArgumentReference = const kernelArg&;

void launch(const Handle& kernel, const kernelArg* const* arguments, std::size_t count);

/// `operator()` for one number of arguments. A variadic template would bind references to the
/// arguments, which fails for bit-fields and for static constants that have no definition.
template <class Kernel, class Indices>
struct Call;
template <class Kernel, std::size_t... index>
struct Call<Kernel, std::index_sequence<index...>> {
  void operator()(ArgumentReference<index>... arguments) const {
    const kernelArg* const list[] = {&arguments..., nullptr};
    launch(static_cast<const Kernel&>(*this), list, sizeof...(index));
  }
};

template <class Kernel, class Counts>
struct Calls;
template <class Kernel, std::size_t... count>
struct Calls<Kernel, std::index_sequence<count...>>
    : Call<Kernel, std::make_index_sequence<count>>... {
  using Call<Kernel, std::make_index_sequence<count>>::operator()...;
};

}  // namespace detail

/// A compiled kernel. Calling it with its arguments queues it on the device's current stream.
class kernel
    : public detail::Handle,
      public detail::Calls<kernel, std::make_index_sequence<detail::max_call_arguments + 1>> {
 public:
  using Handle::Handle;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& sourceFilename() const;
  /// A file for `device::buildKernelFromBinary`. It is written on the first call.
  [[nodiscard]] const std::string& binaryFilename() const;
  [[nodiscard]] hash_t hash() const;

  [[nodiscard]] int maxDims() const { return 3; }
  [[nodiscard]] dim maxOuterDims() const;
  [[nodiscard]] dim maxInnerDims() const;

  /// The groups and their size, for a native kernel. An OKL kernel takes them from its loops.
  void setRunDims(dim outer, dim inner);

  void pushArg(const kernelArg& argument);
  void clearArgs();
  /// Launches with the pushed arguments.
  void run() const;
  void run(std::initializer_list<kernelArg> arguments) const;
};

}  // namespace occa
