#pragma once
#include <array>
#include <span>
#include <string>
#include <vector>

namespace kiln::cli {

/// Values on a uniform grid, with the components fastest and then x, y and z.
struct ImageField {
  ImageField(const char* name, std::span<const double> values, int components = 1);
  ImageField(const char* name, std::span<const float> values);

  std::string attributes;
  std::span<const std::byte> bytes;
};

struct Image {
  std::array<int, 3> extents{};  ///< Of the values.
  std::array<double, 3> origin{};
  std::array<double, 3> spacing{};
  bool is_in_cells = false;  ///< Whether values fill cells, rather than stand at points.
  std::vector<ImageField> fields;
};

/// Writes a VTK ImageData file (.vti), which ParaView opens.
void write_image(const std::string& path, const Image& image);

}  // namespace kiln::cli
