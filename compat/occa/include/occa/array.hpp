#pragma once
#include <occa/scope.hpp>

namespace occa {

namespace detail {
/// Calls `function(value[, index[, values]])` for each entry of `input`. The results go to
/// `output`, unless that is empty.
void map(const baseFunction& function, const memory& input, const memory& output);
void fill(const memory& target, const scopeKernelArg& value);
}  // namespace detail

/// Device memory counted in entries of `T`. Copies share it.
template <class T>
class array {
 public:
  array() = default;
  array(dim_t size) : array(occa::getDevice(), size) {}
  array(const device& target, dim_t size) : device_(target), memory_(target.malloc<T>(size)) {}
  array(const occa::memory& data)
      : device_(data.getDevice()), memory_(data.cast(detail::entry_dtype<T>())) {}

  [[nodiscard]] bool isInitialized() const { return memory_.isInitialized(); }
  [[nodiscard]] udim_t length() const { return memory_.length(); }
  [[nodiscard]] device getDevice() const {
    return device_.isInitialized() ? device_ : occa::getDevice();
  }
  [[nodiscard]] occa::memory memory() const { return memory_; }
  operator occa::memory() const { return memory_; }
  operator kernelArg() const { return memory_; }

  void copyFrom(const T* source, dim_t entries = -1) {
    detail::copy(memory_, source, first(entries), {});
  }
  void copyFrom(const occa::memory& source, dim_t entries = -1) {
    detail::copy(memory_, source, memory_, first(entries));
  }
  void copyTo(T* destination, dim_t entries = -1) const {
    detail::copy(destination, memory_, first(entries), {});
  }
  void copyTo(const occa::memory& destination, dim_t entries = -1) const {
    detail::copy(destination, memory_, memory_, first(entries));
  }

  /// On the host, a copy of the entry that lasts until the next call. It can be assigned so that
  /// the lambda of an `OCCA_FUNCTION` compiles, but that changes the entry only in a kernel.
  T& operator[](dim_t index) const {
    slice(index, 1).copyTo(&entry_);
    return entry_;
  }

  [[nodiscard]] array slice(dim_t offset, dim_t count = -1) const {
    return memory_.slice(offset, count);
  }
  [[nodiscard]] array clone() const { return memory_.clone(); }

  /// Keeps the entries that still fit.
  void resize(dim_t size) { resize(getDevice(), size); }
  void resize(const device& target, dim_t size) {
    array resized(target, size);
    const auto kept = static_cast<dim_t>(length());
    resized.copyFrom(memory_, size < kept ? size : kept);
    *this = resized;
  }

  array fill(const T& value) {
    detail::fill(memory_, {"value", value});
    return *this;
  }

  void forEach(const baseFunction& action) const { detail::map(action, memory_, {}); }

  /// Resizes `output` to this length.
  template <class Result>
  array<Result> mapTo(array<Result>& output, const baseFunction& transform) const {
    if (output.length() != length()) output.resize(getDevice(), static_cast<dim_t>(length()));
    detail::map(transform, memory_, output.memory());
    return output;
  }

  template <class Result, class... Parameters>
  [[nodiscard]] array<Result> map(const function<Result(Parameters...)>& transform) const {
    array<Result> output;
    return mapTo(output, transform);
  }

 private:
  static detail::Copy first(dim_t entries) { return {detail::Unit::entries, entries, 0, 0}; }

  device device_;
  occa::memory memory_;
  mutable T entry_{};
};

}  // namespace occa
