#include "kiln/vtu.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>

#include "io/indexed_output.hpp"
#include "kiln/comm.hpp"
#include "mesh/entities.hpp"
#include "mesh/tensor.hpp"
#include "mesh/text.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace kiln {
namespace {

/// The place in tensor order of each node of a Lagrange cell. VTK lists the nodes inside each
/// vertex, edge and face in turn. The last two edges of a hexahedron are in the order of file
/// version 1.0, which VTK 9 exchanges as it reads.
std::vector<int> vtk_node_order(const Mesh& mesh, int order) {
  static constexpr std::array quadrilateral{0, 2, 8, 6, 1, 5, 7, 3, 4};
  static constexpr std::array hexahedron{0,  2,  8, 6,  18, 20, 26, 24, 1,  5,  7, 3,  19, 23,
                                         25, 21, 9, 11, 15, 17, 12, 14, 10, 16, 4, 22, 13};
  const auto entities = meshing::reference_entities(meshing::TensorCells(mesh));
  std::vector<int> places;
  for (std::size_t i = 0; i < entities.size(); ++i) {
    const int entity = mesh.dimension() == 2 ? quadrilateral.at(i) : hexahedron.at(i);
    for (const int place : meshing::nodes_inside(entities[entity], order)) places.push_back(place);
  }
  return places;
}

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

/// One DataArray element: its size in bytes and its values, as one stream of base64.
template <class Value>
class DataArray {
 public:
  DataArray(FileWriter& file, std::string_view attributes, std::size_t count) : file_(file) {
    const char* type = sizeof(Value) == 8 ? "Float64" : sizeof(Value) == 4 ? "Int32" : "UInt8";
    file_.write(fmt::format("<DataArray type=\"{}\" {} format=\"binary\">\n", type, attributes));
    append(std::uint64_t{count * sizeof(Value)});
  }

  void add(Value value) { append(value); }

  void finish() {
    encode(used_);
    file_.write("\n</DataArray>\n");
  }

 private:
  static constexpr std::size_t chunk = 3 * 8 * 512;  // Whole values, and whole groups of three.

  template <class Item>
  void append(Item item) {
    if (used_ == chunk) encode(chunk);
    std::memcpy(&bytes_[used_], &item, sizeof item);
    used_ += sizeof item;
  }

  void encode(std::size_t count) {
    static constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::fill(bytes_.begin() + count, bytes_.end(), 0);
    std::string text((count + 2) / 3 * 4, '=');
    for (std::size_t group = 0; 3 * group < count; ++group) {
      const unsigned char* in = &bytes_[3 * group];
      const unsigned bits = in[0] << 16U | in[1] << 8U | in[2];
      for (std::size_t i = 0; i < 4 && 3 * group + i <= count; ++i) {
        text[4 * group + i] = digits[(bits >> (18 - 6 * i)) & 63U];
      }
    }
    file_.write(text);
    used_ = 0;
  }

  FileWriter& file_;
  std::array<unsigned char, chunk> bytes_{};
  std::size_t used_ = 0;
};

void write_points(FileWriter& file, const Mesh& mesh, const Numbering& numbering) {
  const std::vector<double> coordinates =
      node_coordinates(mesh, numbering, meshing::equispaced_points(numbering.order));
  const std::size_t dimension = mesh.dimension();
  DataArray<double> array(file, "NumberOfComponents=\"3\"", std::size_t{3} * numbering.node_count);
  for (std::size_t first = 0; first < coordinates.size(); first += dimension) {
    Position position{};
    std::copy_n(&coordinates[first], dimension, position.begin());
    for (const double x : mesh.plane().to_space(position)) array.add(x);
  }
  array.finish();
}

void write_cells(FileWriter& file, const Mesh& mesh, const Numbering& numbering) {
  const std::vector<int> places = vtk_node_order(mesh, numbering.order);
  DataArray<std::int32_t> nodes(file, "Name=\"connectivity\"", numbering.element_nodes.size());
  for (std::size_t first = 0; first < numbering.element_nodes.size(); first += places.size()) {
    for (const int place : places) nodes.add(numbering.element_nodes[first + place]);
  }
  nodes.finish();

  const std::int32_t elements = mesh.element_count();
  DataArray<std::int32_t> ends(file, "Name=\"offsets\"", elements);
  for (std::int32_t element = 1; element <= elements; ++element) {
    ends.add(element * static_cast<std::int32_t>(places.size()));
  }
  ends.finish();

  constexpr std::uint8_t lagrange_quadrilateral = 70;
  constexpr std::uint8_t lagrange_hexahedron = 72;
  DataArray<std::uint8_t> types(file, "Name=\"types\"", elements);
  for (std::int32_t element = 0; element < elements; ++element) {
    types.add(mesh.dimension() == 2 ? lagrange_quadrilateral : lagrange_hexahedron);
  }
  types.finish();
}

/// For each element, the number of the smallest group that holds it in the whole mesh, or 0.
/// Collective.
std::vector<std::int32_t> find_materials(const Mesh& mesh) {
  const std::span<const ElementGroup> groups = mesh.element_groups();
  std::vector<std::int64_t> sizes(groups.size());
  std::ranges::transform(groups, sizes.begin(),
                         [](const ElementGroup& group) { return std::ssize(group.elements); });
  mesh.comm().reduce(sizes);
  std::vector<std::size_t> largest_first(groups.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::sort(largest_first, std::greater(),
                    [&](std::size_t i) { return std::pair(sizes[i], groups[i].number); });
  std::vector<std::int32_t> materials(mesh.element_count());
  for (const std::size_t i : largest_first) {
    for (const std::int32_t element : groups[i].elements) materials[element] = groups[i].number;
  }
  return materials;
}

void write_materials(FileWriter& file, std::span<const std::int32_t> materials) {
  file.write("<CellData>\n");
  DataArray<std::int32_t> array(file, "Name=\"material\"", materials.size());
  for (const std::int32_t material : materials) array.add(material);
  array.finish();
  file.write("</CellData>\n");
}

/// A viewer tells fields apart by their names alone.
void check_fields(const Numbering& numbering, std::span<const NodalField> fields) {
  for (const NodalField& field : fields) {
    require(!field.name.empty(), "field {} has no name", &field - fields.data());
    require(std::ranges::count(fields, field.name, &NodalField::name) == 1,
            "two fields have the name '{}'", field.name);
    require(field.components >= 1 &&
                std::ssize(field.values) == std::int64_t{field.components} * numbering.node_count,
            "field '{}' has {} values, but there are {} nodes with {} components", field.name,
            field.values.size(), numbering.node_count, field.components);
  }
}

void write_field(FileWriter& file, int dimension, const Numbering& numbering,
                 std::span<const double> points, const NodalField& field) {
  const std::size_t width = field.components;
  meshing::Resampler resample(dimension, points, meshing::equispaced_points(numbering.order));
  const std::size_t stride = meshing::power(numbering.order + 1, dimension);
  std::vector<double> values(field.values.size());
  for (std::size_t first = 0; first < numbering.element_nodes.size(); first += stride) {
    const std::int32_t* nodes = &numbering.element_nodes[first];
    const std::span<const double> local = resample(field.values, field.components, nodes);
    for (std::size_t i = 0; i < stride; ++i) {
      std::copy_n(&local[i * width], width, &values[nodes[i] * width]);
    }
  }
  DataArray<double> array(
      file, fmt::format(R"(Name="{}" NumberOfComponents="{}")", xml_attribute(field.name), width),
      values.size());
  for (const double value : values) array.add(value);
  array.finish();
}

std::string opening(std::string_view type) {
  return fmt::format(
      "<?xml version=\"1.0\"?>\n"
      "<VTKFile type=\"{}\" version=\"1.0\" byte_order=\"{}Endian\" header_type=\"UInt64\">\n",
      type, std::endian::native == std::endian::big ? "Big" : "Little");
}

/// The attribute that makes a viewer show the first field.
std::string active_scalars(std::span<const NodalField> fields) {
  if (fields.empty() || fields[0].components != 1) return "";
  return fmt::format(" Scalars=\"{}\"", xml_attribute(fields[0].name));
}

void write_piece(const std::string& path, const Mesh& mesh, const Numbering& numbering,
                 std::span<const double> points, std::span<const NodalField> fields,
                 std::span<const std::int32_t> materials) {
  FileWriter file(path);
  file.write(fmt::format(
      "{}<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n",
      opening("UnstructuredGrid"), numbering.node_count, mesh.element_count()));
  write_points(file, mesh, numbering);
  file.write("</Points>\n<Cells>\n");
  write_cells(file, mesh, numbering);
  file.write(fmt::format("</Cells>\n<PointData{}>\n", active_scalars(fields)));
  for (const NodalField& field : fields) {
    write_field(file, mesh.dimension(), numbering, points, field);
  }
  file.write("</PointData>\n");
  if (!mesh.element_groups().empty()) write_materials(file, materials);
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

std::string index_text(const std::string& stem, std::span<const std::string> tails,
                       std::span<const NodalField> fields, bool has_materials) {
  std::string text = fmt::format(
      "{}<PUnstructuredGrid GhostLevel=\"0\">\n<PPoints>\n"
      "<PDataArray type=\"Float64\" NumberOfComponents=\"3\"/>\n</PPoints>\n<PPointData{}>\n",
      opening("PUnstructuredGrid"), active_scalars(fields));
  for (const NodalField& field : fields) {
    text += fmt::format("<PDataArray type=\"Float64\" Name=\"{}\" NumberOfComponents=\"{}\"/>\n",
                        xml_attribute(field.name), field.components);
  }
  text += "</PPointData>\n";
  if (has_materials) {
    text += "<PCellData>\n<PDataArray type=\"Int32\" Name=\"material\"/>\n</PCellData>\n";
  }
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

std::string write_vtu(const std::string& path, const Mesh& mesh, const Numbering& numbering,
                      std::span<const double> points, std::span<const NodalField> fields) {
  meshing::check_numbering(mesh, numbering, points);
  check_fields(numbering, fields);
  const std::vector<std::int32_t> materials = find_materials(mesh);
  const Comm& comm = mesh.comm();
  if (comm.size() == 1 && suffix_size(path) != std::strlen(".pvtu")) {
    write_piece(path, mesh, numbering, points, fields, materials);
    return path;
  }
  struct stat status {};
  require(stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode),
          "several pieces cannot be written to '{}', which is not a plain file", path);
  const std::string stem = path.substr(0, path.size() - suffix_size(path));
  meshing::IndexedOutput pieces{
      .stem = stem,
      .index_of =
          [&](const std::vector<std::string>& tails) {
            return index_text(stem, tails, fields, !mesh.element_groups().empty());
          },
      .tails_in = [&](const std::string& index) { return tails_in(index, stem); }};
  if (mesh.element_count() > 0) {
    pieces.write_piece = [&](const std::string& piece) {
      write_piece(piece, mesh, numbering, points, fields, materials);
    };
  }
  meshing::write_indexed(comm, pieces);
  return stem + ".pvtu";
}

}  // namespace kiln
