#pragma once
// Python's arrays as Kiln's memory, and the other way round.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <vector>

#include "kiln/device.hpp"

namespace nb = nanobind;

namespace kiln::python {

[[noreturn]] void refuse(const std::string& message);

[[nodiscard]] ElementType element_type_from(nb::handle dtype);
[[nodiscard]] nb::object dtype_of(ElementType type);
[[nodiscard]] bool is_numpy_scalar(nb::handle value);
/// NumPy's letter for what an array or a scalar holds: 'b', 'i', 'u', 'f', 'V' for records, ...
[[nodiscard]] char kind_of(nb::handle values);

/// The arrays of one call, seen in place. Kiln's work follows what their libraries have queued on
/// them, and what those queue after the call follows Kiln's. It lives while the GIL is held.
class Loan {
 public:
  explicit Loan(Device device) : device_(std::move(device)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  /// `array` is a `Buffer`, None, or anything with `__dlpack__`. It is checked by `check_rows`.
  [[nodiscard]] Memory borrow(nb::handle array, bool is_written, int components = 1);
  /// The same for memory that outlives the call, and so holds the array.
  [[nodiscard]] Memory keep(nb::handle array, int components = 1);

 private:
  nb::ndarray<nb::ro> view(nb::handle array, bool is_written);
  /// Orders the call with that stream, if that can be done without waiting.
  bool follow(std::uintptr_t stream);

  Device device_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::vector<Stream> streams_;
  bool must_finish_ = false;
};

/// Refuses an array of several axes whose last is not the components of a node.
void check_rows(nb::handle array, int components);

[[nodiscard]] std::uintptr_t handle_of(const Stream& stream);
[[nodiscard]] Stream borrow_stream(const Device& device, std::uintptr_t handle);

/// A copy on the device of anything that NumPy can read.
[[nodiscard]] Memory upload(const Device& device, nb::handle values, nb::handle dtype);
/// A copy as a NumPy array.
[[nodiscard]] nb::object download(const Memory& memory);

/// For `__dlpack__`. The capsule holds the memory, and `stream` is made to wait for Kiln's work.
[[nodiscard]] nb::object export_dlpack(const Memory& memory, const nb::kwargs& options);
[[nodiscard]] std::pair<int, int> dlpack_device(const Device& device);

[[nodiscard]] std::vector<std::size_t> shape_of(nb::handle array);
[[nodiscard]] std::vector<double> numbers_from(nb::handle values);
[[nodiscard]] std::vector<std::int32_t> indices_from(nb::handle values);
/// The bytes of a point function's context, whose type in C is `type`.
[[nodiscard]] std::vector<std::byte> context_from(nb::handle value, const std::string& type);

template <class T>
using Array = nb::ndarray<nb::numpy, T>;

/// A copy as a NumPy array with rows of `width`, or with one axis if that is 0.
template <class T>
[[nodiscard]] Array<T> array_of(std::span<const T> values, std::size_t width = 0) {
  auto* copy = new std::vector<T>(values.begin(), values.end());
  const nb::capsule owner(copy, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  if (width == 0) return {copy->data(), {copy->size()}, owner};
  return {copy->data(), {copy->size() / width, width}, owner};
}

/// Places as rows of three, and back.
[[nodiscard]] Array<double> rows_of(std::span<const std::array<double, 3>> places);
[[nodiscard]] std::vector<std::array<double, 3>> positions_from(nb::handle rows);

}  // namespace kiln::python
