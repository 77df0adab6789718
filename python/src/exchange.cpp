#include "exchange.hpp"

#include <array>

namespace nb = nanobind;

namespace kiln::python {
namespace {

struct Table {
  std::uint32_t major;
  std::uint32_t minor;
  const void* older;
  std::array<void*, 3> for_owned_tensors;
  int (*view)(void* array, nb::dlpack::dltensor* result);
  int (*current_stream)(std::int32_t device_type, std::int32_t index, void** result);
};

const Table* table_of(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  constexpr const char* name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* table = static_cast<const Table*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return table->major == 1 && table->view != nullptr ? table : nullptr;
}

}  // namespace

std::optional<Exchanged> exchange(nb::handle array) {
  const Table* table = table_of(array.type());
  if (table == nullptr || nb::getattr(array, "requires_grad", nb::none()).is(Py_True)) return {};
  nb::dlpack::dltensor tensor;
  void* stream = nullptr;
  if (table->view(array.ptr(), &tensor) != 0 ||
      (tensor.device.device_type != nb::device::cpu::value &&
       table->current_stream(tensor.device.device_type, tensor.device.device_id, &stream) != 0)) {
    PyErr_Clear();
    return {};
  }
  std::int64_t entries = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] > 1 && tensor.strides != nullptr && tensor.strides[axis] != entries) {
      return {};
    }
    entries *= tensor.shape[axis];
  }
  return Exchanged{tensor, static_cast<std::size_t>(entries),
                   reinterpret_cast<std::uintptr_t>(stream)};
}

}  // namespace kiln::python
