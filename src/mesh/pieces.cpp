#include "mesh/pieces.hpp"

#include "mesh/cell_map.hpp"
#include "support/fail.hpp"
#include "support/record.hpp"

namespace kiln::meshing {
namespace {

/// One list of a mesh's fields serves both to write them and to read them.
class Archive {
 public:
  explicit Archive(RecordWriter& writer) : writer_(&writer) {}
  explicit Archive(RecordReader& reader) : reader_(&reader) {}

  void operator()(Arrays& mesh) {
    Skeleton& skeleton = *mesh.topology;
    Part& part = skeleton.part ? *skeleton.part : skeleton.part.emplace();
    fields(skeleton.dimension, skeleton.blocks, skeleton.vertex_count, skeleton.boundary,
           part.whole_counts, part.whole_elements, part.vertex_names, mesh.space_dimension,
           mesh.order, mesh.offset, mesh.coordinates, mesh.tags, mesh.groups[0], mesh.groups[1],
           mesh.groups[2], mesh.element_groups, mesh.periodic_pairs, mesh.notes);
    if (reader_ != nullptr) {
      skeleton.vertices = entity_rows<std::int32_t>(skeleton.blocks, 0);
      mesh.nodes = node_rows(skeleton.blocks, mesh.order);
    }
    bytes(skeleton.vertices.all());
    bytes(mesh.nodes.all());
  }

 private:
  template <class T>
  void bytes(std::span<T> values) {
    char* const data = reinterpret_cast<char*>(values.data());
    if (writer_ != nullptr) writer_->text({data, values.size_bytes()});
    if (reader_ != nullptr) reader_->text().copy(data, values.size_bytes());
  }

  template <class... Fields>
  void fields(Fields&... all) {
    (field(all), ...);
  }

  void field(FaceGroup& group) {
    fields(group.number, group.name, group.faces, group.faces_off_mesh);
  }
  void field(ElementGroup& group) { fields(group.number, group.name, group.elements); }
  void field(PeriodicPair& pair) { fields(pair.names[0], pair.names[1], pair.faces); }

  template <class T>
  void field(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(std::span<T>(&value, 1));
    } else {
      std::size_t size = value.size();
      field(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        bytes(std::span(value));
      } else {
        for (auto& item : value) field(item);
      }
    }
  }

  RecordWriter* writer_ = nullptr;
  RecordReader* reader_ = nullptr;
};

}  // namespace

Selector::Selector(const Arrays& source, const Part& part)
    : source_(source),
      part_(part),
      vertices_(source.topology->vertex_count),
      nodes_(source.coordinates.size() / source.space_dimension) {}

Arrays Selector::operator()(std::span<const std::int32_t> elements) {
  const Skeleton& from = *source_.topology;
  Skeleton skeleton{from.dimension};
  for (const ElementBlock& block : from.own_blocks()) {
    const auto is_inside = [&](std::int32_t e) {
      return e >= block.first && e < block.first + block.count;
    };
    skeleton.blocks.push_back(
        {block.shape, count_of(skeleton.blocks),
         static_cast<std::int32_t>(std::ranges::count_if(elements, is_inside))});
  }
  skeleton.vertices = entity_rows<std::int32_t>(skeleton.blocks, 0);
  Arrays piece = source_.with(std::move(skeleton));
  Skeleton& to = *piece.topology;
  Part& part = to.part.emplace(Part{part_.comm, part_.whole_counts});
  piece.nodes = node_rows(to.blocks, piece.order);
  for (std::int32_t i = 0; i < std::ssize(elements); ++i) {
    std::ranges::transform(from.vertices[elements[i]], to.vertices[i].begin(), std::ref(vertices_));
    std::ranges::transform(source_.nodes[elements[i]], piece.nodes[i].begin(), std::ref(nodes_));
    part.whole_elements.push_back(part_.whole_elements[elements[i]]);
    if (!source_.tags.empty()) piece.tags.push_back(source_.tags[elements[i]]);
  }
  to.vertex_count = static_cast<std::int32_t>(vertices_.originals.size());
  for (const std::int32_t vertex : vertices_.originals) {
    part.vertex_names.push_back(part_.vertex_names[vertex]);
  }
  const std::size_t width = piece.space_dimension;
  for (const std::int32_t node : nodes_.originals) {
    std::copy_n(&source_.coordinates[node * width], width, std::back_inserter(piece.coordinates));
  }
  vertices_.forget();
  nodes_.forget();
  return piece;
}

std::vector<Arrays> cut(const Arrays& source, const Part& part,
                        std::span<const std::int32_t> assignment, int count) {
  const Skeleton& from = *source.topology;
  std::vector<std::vector<std::int32_t>> members(count);
  std::vector<std::int32_t> places(assignment.size());
  const auto is_named = [&](std::int32_t vertex) { return part.vertex_names[vertex] >= 0; };
  for (const auto [shape, first, size] : from.blocks) {
    for (const bool on_border : {true, false}) {
      for (std::int32_t element = first; element < first + size; ++element) {
        if (std::ranges::any_of(from.vertices[element], is_named) != on_border) continue;
        places[element] = static_cast<std::int32_t>(members[assignment[element]].size());
        members[assignment[element]].push_back(element);
      }
    }
  }
  std::vector<Arrays> pieces(count);
  in_parallel(count, 1, [&](std::int64_t first, std::int64_t end) {
    Selector select(source, part);
    for (std::int64_t i = first; i < end; ++i) pieces[i] = select(members[i]);
  });

  for (const auto [element, local] : from.boundary) {
    pieces[assignment[element]].topology->boundary.push_back({places[element], local});
  }
  for (int d = 0; d < from.dimension; ++d) {
    for (const auto& [number, name, faces, off_mesh] : source.groups[d]) {
      for (Arrays& piece : pieces) piece.groups[d].push_back({number, name, {}, off_mesh});
      for (const auto [element, local] : faces) {
        pieces[assignment[element]].groups[d].back().faces.push_back({places[element], local});
      }
    }
  }
  for (const ElementGroup& group : source.element_groups) {
    for (Arrays& piece : pieces) piece.element_groups.push_back({group.number, group.name});
    for (const std::int32_t element : group.elements) {
      pieces[assignment[element]].element_groups.back().elements.push_back(places[element]);
    }
  }
  for (const PeriodicPair& pair : source.periodic_pairs) {
    for (Arrays& piece : pieces) piece.periodic_pairs.push_back({pair.names});
    for (PeriodicFace tied : pair.faces) {
      Arrays& piece = pieces[assignment[tied.face.element]];
      tied.face.element = places[tied.face.element];
      piece.periodic_pairs.back().faces.push_back(tied);
    }
  }
  return pieces;
}

std::string pack(Arrays piece) {
  RecordWriter writer;
  Archive{writer}(piece);
  return writer.sealed();
}

Arrays unpack(std::string_view bytes, const Comm& comm) {
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader) fail(ErrorKind::device, "this rank's part of the mesh was damaged on its way");
  Arrays piece{std::make_shared<Topology::State>(Skeleton{.part = Part{comm}})};
  Archive{*reader}(piece);
  return piece;
}

std::vector<std::string> exchange_pieces(const Comm& comm, std::span<const std::string> messages) {
  std::vector<std::span<const std::byte>> outgoing;
  outgoing.reserve(messages.size());
  for (const std::string& message : messages) outgoing.push_back(std::as_bytes(std::span(message)));
  return comm.exchange_bytes(outgoing);
}

}  // namespace kiln::meshing
