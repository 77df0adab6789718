#include "transport/array.hpp"

namespace kiln::transport {

Layout layout_of(std::string_view letters) {
  Layout layout{};
  for (int i = 0; i < 3; ++i) layout[i] = Axis(std::string_view("DGZ").find(letters[i]));
  return layout;
}

std::string letters_of(const Layout& layout) {
  return {"DGZ"[layout[0]], "DGZ"[layout[1]], "DGZ"[layout[2]]};
}

Array::Array(const Device& device, const Layout& order, const std::array<int, 3>& sizes)
    : layout(order), extents(sizes) {
  std::int64_t size = 1;
  for (int i = 2; i >= 0; --i) {
    // Rows that lie a multiple of 4 kB apart would all compete for one set of a CPU's cache.
    if (size % 512 == 0) size += 16;
    strides[layout[i]] = size;
    size *= extents[layout[i]];
  }
  values = device.allocate<double>(size);
  values.zero();
}

}  // namespace kiln::transport
