#include "cli/image_file.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstdint>

#include "kiln/write_file.hpp"

namespace kiln::cli {
namespace {

std::string spaced(const std::array<double, 3>& v) {
  return fmt::format("{} {} {}", v[0], v[1], v[2]);
}

}  // namespace

ImageField::ImageField(const char* name, std::span<const double> values, int components)
    : attributes(
          fmt::format(R"(type="Float64" Name="{}" NumberOfComponents="{}")", name, components)),
      bytes(std::as_bytes(values)) {}

ImageField::ImageField(const char* name, std::span<const float> values)
    : attributes(fmt::format(R"(type="Float32" Name="{}")", name)), bytes(std::as_bytes(values)) {}

void write_image(const std::string& path, const Image& image) {
  const int less = image.is_in_cells ? 0 : 1;
  const std::string extent = fmt::format("0 {} 0 {} 0 {}", image.extents[0] - less,
                                         image.extents[1] - less, image.extents[2] - less);
  const char* section = image.is_in_cells ? "CellData" : "PointData";
  std::string file = fmt::format(
      "<?xml version=\"1.0\"?>\n"
      "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"{}Endian\" "
      "header_type=\"UInt64\">\n"
      "<ImageData WholeExtent=\"{}\" Origin=\"{}\" Spacing=\"{}\">\n<Piece Extent=\"{}\">\n<{}>\n",
      std::endian::native == std::endian::big ? "Big" : "Little", extent, spaced(image.origin),
      spaced(image.spacing), extent, section);
  std::size_t offset = 0;
  for (const ImageField& field : image.fields) {
    file += fmt::format("<DataArray {} format=\"appended\" offset=\"{}\"/>\n", field.attributes,
                        offset);
    offset += sizeof(std::uint64_t) + field.bytes.size();
  }
  file += fmt::format("</{}>\n</Piece>\n</ImageData>\n<AppendedData encoding=\"raw\">\n_", section);
  constexpr std::string_view ending = "\n</AppendedData>\n</VTKFile>\n";
  file.reserve(file.size() + offset + ending.size());
  for (const ImageField& field : image.fields) {
    const std::uint64_t size = field.bytes.size();
    file.append(reinterpret_cast<const char*>(&size), sizeof size);
    file.append(reinterpret_cast<const char*>(field.bytes.data()), size);
  }
  write_file(path, file.append(ending));
}

}  // namespace kiln::cli
