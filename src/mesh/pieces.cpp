#include "mesh/pieces.hpp"

#include <algorithm>

#include "mesh/tensor.hpp"
#include "support/fail.hpp"
#include "support/record.hpp"

namespace kiln::meshing {
namespace {

std::span<const std::int32_t> nodes_of(const MeshData& data, std::size_t element) {
  const std::size_t stride = power(data.geometry_order + 1, data.dimension);
  return std::span(data.element_nodes).subspan(element * stride, stride);
}

/// `places` is -1 for each node of the source, before and after.
Piece select(const Piece& source, std::span<const std::int32_t> elements,
             std::vector<std::int32_t>& places) {
  const MeshData& from = source.data;
  Piece piece{.data = {.dimension = from.dimension,
                       .geometry_order = from.geometry_order,
                       .plane = from.plane},
              .part = {source.part.comm, source.part.whole_element_count}};
  for (const std::int32_t element : elements) {
    for (const std::size_t node : nodes_of(from, element)) {
      if (places[node] < 0) {
        places[node] = static_cast<std::int32_t>(piece.part.labels.size());
        piece.part.labels.push_back(source.part.labels[node]);
        std::copy_n(&from.coordinates[node * from.dimension], from.dimension,
                    std::back_inserter(piece.data.coordinates));
      }
      piece.data.element_nodes.push_back(places[node]);
    }
    const std::int64_t whole = source.part.whole_elements[element];
    piece.part.whole_elements.push_back(whole);
    piece.data.element_tags.push_back(from.element_tags.empty() ? whole + 1
                                                                : from.element_tags[element]);
  }
  for (const std::int32_t element : elements) {
    for (const std::int32_t node : nodes_of(from, element)) places[node] = -1;
  }
  return piece;
}

template <class T>
void write(RecordWriter& writer, const std::vector<T>& values) {
  writer.text({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

template <class T>
void read(RecordReader& reader, std::vector<T>& values) {
  const std::string_view bytes = reader.text();
  values.resize(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
}

template <class Group, class Items>
void write(RecordWriter& writer, const std::vector<Group>& groups, Items Group::*items) {
  writer.number(groups.size());
  for (const Group& group : groups)
    write(writer.number(group.number).text(group.name), group.*items);
}

template <class Group, class Items>
void read(RecordReader& reader, std::vector<Group>& groups, Items Group::*items) {
  groups.resize(reader.number());
  for (Group& group : groups) {
    group.number = static_cast<int>(reader.number());
    group.name = reader.text();
    read(reader, group.*items);
  }
}

}  // namespace

std::vector<Piece> cut(const Piece& source, std::span<const std::int32_t> assignment, int count) {
  std::vector<std::vector<std::int32_t>> members(count);
  for (std::int32_t element = 0; element < std::ssize(assignment); ++element) {
    members[assignment[element]].push_back(element);
  }
  const auto is_on_border = [&](std::int32_t element) {
    return std::ranges::any_of(nodes_of(source.data, element),
                               [&](std::int32_t node) { return source.part.labels[node] >= 0; });
  };
  std::vector<Piece> pieces;
  std::vector<std::int32_t> node_places(source.part.labels.size(), -1);
  std::vector<std::int32_t> places(assignment.size());
  for (std::vector<std::int32_t>& elements : members) {
    std::stable_partition(elements.begin(), elements.end(), is_on_border);
    for (std::int32_t i = 0; i < std::ssize(elements); ++i) places[elements[i]] = i;
    pieces.push_back(select(source, elements, node_places));
  }

  for (const auto [element, local] : source.boundary) {
    pieces[assignment[element]].boundary.push_back({places[element], local});
  }
  for (const FaceGroup& group : source.data.face_groups) {
    for (Piece& piece : pieces)
      piece.data.face_groups.push_back({group.number, group.name, {}, group.faces_off_mesh});
    for (const auto [element, local] : group.faces) {
      pieces[assignment[element]].data.face_groups.back().faces.push_back({places[element], local});
    }
  }
  for (const ElementGroup& group : source.data.element_groups) {
    for (Piece& piece : pieces) piece.data.element_groups.push_back({group.number, group.name});
    for (const std::int32_t element : group.elements) {
      pieces[assignment[element]].data.element_groups.back().elements.push_back(places[element]);
    }
  }
  for (const PeriodicPair& pair : source.data.periodic_pairs) {
    for (Piece& piece : pieces) piece.data.periodic_pairs.push_back({pair.names});
    for (PeriodicFace tied : pair.faces) {
      Piece& piece = pieces[assignment[tied.face.element]];
      tied.face.element = places[tied.face.element];
      piece.data.periodic_pairs.back().faces.push_back(tied);
    }
  }
  return pieces;
}

std::string pack(const Piece& piece) {
  RecordWriter writer;
  writer.number(piece.data.dimension).number(piece.data.geometry_order);
  writer.number(piece.part.whole_element_count);
  write(writer, piece.data.coordinates);
  write(writer, piece.data.element_nodes);
  write(writer, piece.data.element_tags);
  write(writer, piece.data.face_groups, &FaceGroup::faces);
  write(writer, piece.data.element_groups, &ElementGroup::elements);
  for (const FaceGroup& group : piece.data.face_groups) writer.number(group.faces_off_mesh);
  writer.number(piece.data.periodic_pairs.size());
  for (const PeriodicPair& pair : piece.data.periodic_pairs) {
    write(writer.text(pair.names[0]).text(pair.names[1]), pair.faces);
  }
  write(writer, std::vector{piece.data.plane});
  write(writer, piece.boundary);
  write(writer, piece.part.whole_elements);
  write(writer, piece.part.labels);
  return writer.sealed();
}

Piece unpack(std::string_view bytes) {
  std::optional<RecordReader> opened = RecordReader::open(bytes);
  if (!opened) fail(ErrorKind::device, "this rank's part of the mesh was damaged on its way");
  RecordReader& reader = *opened;
  Piece piece;
  piece.data.dimension = static_cast<int>(reader.number());
  piece.data.geometry_order = static_cast<int>(reader.number());
  piece.part.whole_element_count = static_cast<std::int64_t>(reader.number());
  read(reader, piece.data.coordinates);
  read(reader, piece.data.element_nodes);
  read(reader, piece.data.element_tags);
  read(reader, piece.data.face_groups, &FaceGroup::faces);
  read(reader, piece.data.element_groups, &ElementGroup::elements);
  for (FaceGroup& group : piece.data.face_groups) {
    group.faces_off_mesh = static_cast<std::int64_t>(reader.number());
  }
  piece.data.periodic_pairs.resize(reader.number());
  for (PeriodicPair& pair : piece.data.periodic_pairs) {
    for (std::string& name : pair.names) name = reader.text();
    read(reader, pair.faces);
  }
  std::vector<Plane> plane;
  read(reader, plane);
  piece.data.plane = plane.at(0);
  read(reader, piece.boundary);
  read(reader, piece.part.whole_elements);
  read(reader, piece.part.labels);
  return piece;
}

}  // namespace kiln::meshing
