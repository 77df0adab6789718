#pragma once
// DLPack's table of C functions (version 1.3), by which a library lends an array for the length of
// one call, in a small part of the time that `__dlpack__` takes.
#include <nanobind/ndarray.h>

#include <optional>

namespace kiln::python {

struct Exchanged {
  nanobind::dlpack::dltensor tensor;
  std::size_t entries;
  std::uintptr_t stream;  ///< Where the library queues its work now.
};

/// Nothing if the library has no such table, or if the array is not plainly stored by rows.
[[nodiscard]] std::optional<Exchanged> exchange(nanobind::handle array);

}  // namespace kiln::python
