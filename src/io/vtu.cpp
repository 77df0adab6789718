// The text of VTU files and of their index.
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "io/grid.hpp"
#include "io/indexed_output.hpp"
#include "kiln/comm.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace kiln::io {
namespace {

using Arrays = std::vector<VtkGrid::Array>;

void write_base64(FileWriter& file, std::span<const std::byte> bytes) {
  static constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr std::size_t chunk = 3 << 14;
  for (std::size_t first = 0; first < bytes.size(); first += chunk) {
    const auto part = bytes.subspan(first, std::min(chunk, bytes.size() - first));
    const auto at = [&](std::size_t i) { return i < part.size() ? unsigned(part[i]) : 0U; };
    std::string text((part.size() + 2) / 3 * 4, '=');
    char* next = text.data();
    for (std::size_t i = 0; i < part.size(); i += 3) {
      const unsigned bits = at(i) << 16U | at(i + 1) << 8U | at(i + 2);
      for (const unsigned shift : {18U, 12U, 6U, 0U}) *next++ = digits[(bits >> shift) & 63U];
    }
    std::fill(text.begin() + std::ssize(part) + (std::ssize(part) + 2) / 3, text.end(), '=');
    file.write(text);
  }
}

/// One DataArray element: its size in bytes and its values, as one stream of base64.
template <class Value>
void write_array(FileWriter& file, std::string_view attributes, const std::vector<Value>& values) {
  const char* type = sizeof(Value) == 8 ? "Float64" : sizeof(Value) == 4 ? "Int32" : "UInt8";
  file.write(fmt::format("<DataArray type=\"{}\" {} format=\"binary\">\n", type, attributes));
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  const std::uint64_t size = bytes.size();
  std::array<std::byte, 9> head{};  // With the first byte of the values, three whole groups.
  std::memcpy(head.data(), &size, sizeof size);
  const std::size_t borrowed = std::min<std::size_t>(size, 1);
  std::copy_n(bytes.begin(), borrowed, &head.back());
  write_base64(file, std::span(head).first(sizeof size + borrowed));
  write_base64(file, bytes.subspan(borrowed));
  file.write("\n</DataArray>\n");
}

std::string attributes_of(const VtkGrid::Array& array) {
  return fmt::format(R"(Name="{}" NumberOfComponents="{}")", xml_attribute(array.name),
                     array.components);
}

std::string opening(std::string_view type) {
  return fmt::format(
      "<?xml version=\"1.0\"?>\n"
      "<VTKFile type=\"{}\" version=\"1.0\" byte_order=\"{}Endian\" header_type=\"UInt64\">\n",
      type, std::endian::native == std::endian::big ? "Big" : "Little");
}

/// The attribute that makes a viewer show the first field.
std::string active(const Arrays& arrays) {
  if (arrays.empty() || (arrays[0].components != 1 && arrays[0].components != 3)) return "";
  return fmt::format(" {}=\"{}\"", arrays[0].components == 1 ? "Scalars" : "Vectors",
                     xml_attribute(arrays[0].name));
}

void write_piece(const std::string& path, const VtkGrid& grid) {
  FileWriter file(path);
  const auto write_all = [&](const Arrays& arrays) {
    for (const VtkGrid::Array& array : arrays)
      write_array(file, attributes_of(array), array.values);
  };
  file.write(fmt::format(
      "{}<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n",
      opening("UnstructuredGrid"), grid.points.size() / 3, grid.types.size()));
  write_array(file, "NumberOfComponents=\"3\"", grid.points);
  file.write("</Points>\n<Cells>\n");
  write_array(file, "Name=\"connectivity\"", grid.connectivity);
  write_array(file, "Name=\"offsets\"", grid.offsets);
  write_array(file, "Name=\"types\"", grid.types);
  file.write(fmt::format("</Cells>\n<PointData{}>\n", active(grid.point_data)));
  write_all(grid.point_data);
  file.write("</PointData>\n");
  if (grid.has_materials || !grid.cell_data.empty()) {
    file.write("<CellData>\n");
    write_all(grid.cell_data);
    if (grid.has_materials) write_array(file, "Name=\"material\"", grid.materials);
    file.write("</CellData>\n");
  }
  file.write("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
  file.commit();
}

/// How an index starts to list a piece: relative to itself, so that the files can be moved
/// together.
std::string piece_opening(const std::string& stem) {
  return "<Piece Source=\"" + xml_attribute(stem.substr(stem.rfind('/') + 1));
}

std::vector<std::string> tails_in(const std::string& index, const std::string& stem) {
  const std::string start = piece_opening(stem);
  std::vector<std::string> tails;
  for (std::size_t at = index.find(start); at != std::string::npos; at = index.find(start, at)) {
    at += start.size();
    tails.push_back(index.substr(at, index.find('"', at) - at));
  }
  return tails;
}

std::string declarations(const Arrays& arrays) {
  std::string text;
  for (const VtkGrid::Array& array : arrays) {
    text += fmt::format("<PDataArray type=\"Float64\" {}/>\n", attributes_of(array));
  }
  return text;
}

std::string index_text(const std::string& stem, std::span<const std::string> tails,
                       const VtkGrid& grid) {
  std::string text = fmt::format(
      "{}<PUnstructuredGrid GhostLevel=\"0\">\n<PPoints>\n"
      "<PDataArray type=\"Float64\" NumberOfComponents=\"3\"/>\n</PPoints>\n"
      "<PPointData{}>\n{}</PPointData>\n",
      opening("PUnstructuredGrid"), active(grid.point_data), declarations(grid.point_data));
  std::string of_cells = declarations(grid.cell_data);
  if (grid.has_materials) of_cells += "<PDataArray type=\"Int32\" Name=\"material\"/>\n";
  if (!of_cells.empty()) text += "<PCellData>\n" + of_cells + "</PCellData>\n";
  for (const std::string& tail : tails) text += piece_opening(stem) + tail + "\"/>\n";
  return text + "</PUnstructuredGrid>\n</VTKFile>\n";
}

/// The size of the ending ".vtu" or ".pvtu", in any letter case; else 0.
std::size_t suffix_size(std::string_view path) {
  const std::string_view suffix = path.substr(std::min(path.rfind('.'), path.size()));
  const bool is_known =
      meshing::equal_but_for_case(suffix, ".vtu") || meshing::equal_but_for_case(suffix, ".pvtu");
  return is_known ? suffix.size() : 0;
}

}  // namespace

std::string xml_attribute(std::string_view text) {
  std::string result;
  for (const char c : text) {
    require(static_cast<unsigned char>(c) >= ' ',
            "a field's or file's name holds a control character");
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    result += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string write_grid(const std::string& path, const Comm& comm, const VtkGrid& grid) {
  if (comm.size() == 1 && suffix_size(path) != std::strlen(".pvtu")) {
    write_piece(path, grid);
    return path;
  }
  struct stat status {};
  require(stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode),
          "several pieces cannot be written to '{}', which is not a plain file", path);
  const std::string stem = path.substr(0, path.size() - suffix_size(path));
  meshing::IndexedOutput pieces{
      .stem = stem,
      .index_of = [&](const auto& tails) { return index_text(stem, tails, grid); },
      .tails_in = [&](const std::string& index) { return tails_in(index, stem); }};
  if (!grid.types.empty()) {
    pieces.write_piece = [&](const std::string& piece) { write_piece(piece, grid); };
  }
  meshing::write_indexed(comm, pieces);
  return stem + ".pvtu";
}

}  // namespace kiln::io
