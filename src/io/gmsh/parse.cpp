// Gmsh's MSH format, versions 2, 4.0 and 4.1.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <set>

#include "io/gmsh/file.hpp"
#include "io/gmsh/scanner.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// Gmsh's numbers for the elements of one shape, each with its count of nodes.
struct ElementTypes {
  Shape shape;
  std::array<std::pair<int, int>, 5> types;
};

/// Orders 1 to 4, and then the incomplete element of order 2.
constexpr std::array<ElementTypes, 8> element_types{{
    {Shape::point, {{{15, 1}}}},
    {Shape::line, {{{1, 2}, {8, 3}, {26, 4}, {27, 5}}}},
    {Shape::triangle, {{{2, 3}, {9, 6}, {21, 10}, {23, 15}}}},
    {Shape::quadrilateral, {{{3, 4}, {10, 9}, {36, 16}, {37, 25}, {16, 8}}}},
    {Shape::tetrahedron, {{{4, 4}, {11, 10}, {29, 20}, {30, 35}}}},
    {Shape::hexahedron, {{{5, 8}, {12, 27}, {92, 64}, {93, 125}, {17, 20}}}},
    {Shape::prism, {{{6, 6}, {13, 18}, {90, 40}, {91, 75}, {18, 15}}}},
    {Shape::pyramid, {{{7, 5}, {14, 14}, {118, 30}, {119, 55}, {19, 13}}}},
}};

/// Each of an entity's elements is listed in each of its groups.
constexpr std::size_t most_groups = 256;

class Parser {
 public:
  Parser(std::string_view path, std::string_view content) : path_(path), in_(path, content) {}

  GmshFile run() && {
    for (std::string_view name = in_.next_section(); !name.empty(); name = in_.next_section()) {
      if (read_section(name)) {
        in_.end_section();
      } else {
        in_.skip_section();
      }
    }
    require(version_ > 0, "{}: not a Gmsh mesh: it has no $MeshFormat section", path_);
    require(!file_.elements.empty(),
            "{}: the file has no elements: it is cut short, or was saved before meshing", path_);
    for (const auto& [key, list] : lists_) {
      file_.elements[list].block.groups = entity_groups_[key.first];
      const auto parent = parents_.find(key.first);
      if (file_.elements[list].block.tags.empty()) continue;
      entities_.erase(parent == parents_.end() ? key.first : parent->second);
    }
    for (const auto& [dimension, tag] : entities_) file_.unsaved[dimension].push_back(tag);
    return std::move(file_);
  }

 private:
  /// An entity's dimension and tag. Version 2 has none, so each group g stands for one, (-1, g).
  using EntityId = std::pair<int, int>;
  /// A shape and a count of nodes.
  using ElementType = std::pair<Shape, int>;

  /// Returns false for a section that does not matter here.
  bool read_section(std::string_view name) {
    const auto is = [&](std::string_view known) { return equal_but_for_case(name, known); };
    if (is("MeshFormat")) {
      read_format();
    } else if (version_ == 0) {
      if (is("Nodes") || is("Elements")) in_.fail("the $MeshFormat section must come first");
      return false;
    } else if (is("PhysicalNames")) {
      read_names();
    } else if (is("Periodic")) {
      read_periodic();
    } else if (version_ == 2 && (is("Nodes") || is("ParametricNodes"))) {
      read_nodes_2(is("ParametricNodes"));
    } else if (version_ == 2 && is("Elements")) {
      read_elements_2();
    } else if (version_ == 4 && (is("Entities") || is("PartitionedEntities"))) {
      read_entities(is("PartitionedEntities"));
    } else if (version_ == 4 && is("Nodes")) {
      read_blocks("nodes", 4, [&] { return read_node_block(); });
    } else if (version_ == 4 && is("Elements")) {
      read_blocks("elements", 2, [&] { return read_element_block(); });
    } else {
      return false;
    }
    return true;
  }

  void read_format() {
    const double version = in_.real("the format's version");
    is_4_0_ = version == 4;
    if (is_4_0_ || version == 4.1) {
      version_ = 4;
    } else if (version >= 2 && version < 3) {
      version_ = 2;
    } else {
      in_.fail(fmt::format("MSH version {} is not supported; convert it to 4.1 with: {}", version,
                           conversion_command(path_)));
    }
    const int file_type = in_.integer("the file type");
    if (file_type != 0 && file_type != 1) in_.fail("the file type must be 0 (text) or 1 (binary)");
    const int data_size = in_.integer("the data size");
    if (file_type == 0) return;
    if (data_size != 8 && (data_size != 4 || version_ == 2)) {
      in_.fail(fmt::format("the data size {} is not supported", data_size));
    }
    in_.start_binary_file(data_size);
  }

  void read_names() {
    for (std::size_t left = count("physical names", 3); left > 0; --left) {
      const int dimension = read_dimension();
      const int group = read_group();
      std::string_view name = in_.rest_of_line();
      if (name.size() >= 2 && name.front() == '"' && name.back() == '"') {
        name = name.substr(1, name.size() - 2);
      }
      file_.names[{dimension, group}] = name;
    }
  }

  void read_nodes_2(bool parametric) {
    std::size_t left = count("nodes", 4);
    in_.start_data();
    for (; left > 0; --left) {
      file_.node_tags.push_back(read_tag("a node's tag"));
      read_position();
      if (!parametric) continue;
      const int dimension = read_dimension();
      in_.integer("an entity's tag");
      skip_reals(dimension % 3, "a parametric coordinate");
    }
  }

  void read_elements_2() {
    std::size_t left = count("elements", 2);
    in_.start_data();
    // Text gives the type and the number of tags for each element; binary, for a run of them.
    while (left > 0) {
      std::int64_t tag = in_.is_binary_file() ? 0 : read_tag("an element's tag");
      const ElementType type = read_element_type();
      const std::size_t run =
          in_.is_binary_file() ? in_.checked_count(in_.integer("a count"), 2, "elements") : 1;
      if (run > left) in_.fail("the section holds more elements than it declares");
      const std::size_t labels = in_.checked_count(in_.integer("a number of tags"), 1, "tags");
      for (std::size_t i = 0; i < run; ++i) {
        if (in_.is_binary_file()) tag = read_tag("an element's tag");
        const int group = labels > 0 ? read_group() : 0;
        const int entity = labels > 1 ? in_.integer("an entity's tag") : 0;
        skip_integers(labels > 2 ? labels - 2 : 0, "a partition's tag");
        if (group != 0) entity_groups_.try_emplace({-1, group}, 1, group);
        ElementList& list = list_of({-1, group}, type);
        read_element(list, tag);
        remember_nodes({fe::reference_cell(type.first).dimension, entity},
                       std::span(list.node_tags).last(type.second));
      }
      left -= run;
    }
  }

  void read_entities(bool partitioned) {
    file_.lists_model = true;
    in_.start_data();
    if (partitioned) {
      read_tag("the number of partitions");
      skip_integers(2 * narrow_count("ghost entities", 2), "a ghost entity");
    }
    std::array<std::size_t, 4> counts{};
    for (std::size_t& entities : counts) entities = count("entities", 5);
    for (int dimension = 0; dimension <= 3; ++dimension) {
      for (std::size_t i = 0; i < counts[dimension]; ++i) read_entity(dimension, partitioned);
    }
  }

  void read_entity(int dimension, bool partitioned) {
    const int tag = in_.integer("an entity's tag");
    int parent_dimension = dimension;
    if (partitioned) {
      parent_dimension = in_.integer("the parent's dimension");
      parents_[{dimension, tag}] = {parent_dimension, in_.integer("the parent's tag")};
      skip_integers(narrow_count("partitions", 1), "a partition's tag");
    } else {
      entities_.emplace(dimension, tag);
    }
    skip_reals(dimension == 0 && !is_4_0_ ? 3 : 6, "a bounding coordinate");
    std::vector<int> groups(count("physical groups", 1));
    if (groups.size() > most_groups) {
      in_.fail(fmt::format("an entity is in {} physical groups, and the limit is {}", groups.size(),
                           most_groups));
    }
    for (int& group : groups) group = read_group();
    // A cut between partitions carries the groups of the entity that it cuts.
    if (parent_dimension == dimension) entity_groups_[{dimension, tag}] = std::move(groups);
    if (dimension > 0) skip_integers(count("bounding entities", 1), "a bounding entity's tag");
  }

  /// The frame of $Nodes and $Elements in version 4. `read_block` returns its number of `items`.
  void read_blocks(std::string_view items, int values,
                   const std::function<std::size_t()>& read_block) {
    in_.start_data();
    const std::size_t blocks = count("blocks", 4);
    const std::size_t declared = count(items, values);
    if (!is_4_0_) {
      in_.size("the least tag");
      in_.size("the greatest tag");
    }
    std::size_t found = 0;
    for (std::size_t block = 0; block < blocks; ++block) found += read_block();
    if (found != declared) {
      in_.fail(fmt::format("the section declares {} {}, but holds {}", declared, items, found));
    }
  }

  EntityId read_block_entity() {
    const int first = is_4_0_ ? in_.integer("an entity's tag") : 0;
    const int dimension = read_dimension();
    return {dimension, is_4_0_ ? first : in_.integer("an entity's tag")};
  }

  /// Version 4.0 gives each tag before its position, and 4.1 all the tags first.
  std::size_t read_node_block() {
    const EntityId entity = read_block_entity();
    const int dimension = entity.first;
    const bool parametric = in_.integer("the parametric flag") != 0;
    const std::size_t nodes = count("nodes", 4);
    const auto read_node_tag = [&] { file_.node_tags.push_back(read_tag("a node's tag")); };
    for (std::size_t i = 0; i < nodes && !is_4_0_; ++i) read_node_tag();
    const int parameters = !parametric || (is_4_0_ && dimension == 3) ? 0 : dimension;
    for (std::size_t i = 0; i < nodes; ++i) {
      if (is_4_0_) read_node_tag();
      read_position();
      skip_reals(parameters, "a parametric coordinate");
    }
    remember_nodes(entity, std::span(file_.node_tags).last(nodes));
    return nodes;
  }

  void remember_nodes(EntityId entity, std::span<const std::int64_t> tags) {
    if (entity.first != 1 && entity.first != 2) return;
    std::vector<std::int64_t>& known = file_.entity_nodes[entity];
    known.insert(known.end(), tags.begin(), tags.end());
  }

  std::size_t read_element_block() {
    const EntityId entity = read_block_entity();
    ElementList& list = list_of(entity, read_element_type());
    const std::size_t elements = count("elements", 1 + list.block.nodes_per_cell);
    if (!is_4_0_ && copy_elements(list, elements)) return elements;
    for (std::size_t i = 0; i < elements; ++i) read_element(list, read_tag("an element's tag"));
    return elements;
  }

  /// Takes a binary block on all cores, or returns false.
  bool copy_elements(ElementList& list, std::size_t elements) {
    const std::size_t nodes = list.block.nodes_per_cell, first = list.block.tags.size();
    const std::string_view bytes = in_.native_sizes(elements * (1 + nodes));
    if (bytes.empty()) return false;
    list.block.tags.resize(first + elements);
    list.node_tags.resize((first + elements) * nodes);
    each_index(static_cast<std::int64_t>(elements), [&](std::size_t i) {
      const char* const row = &bytes[8 * i * (1 + nodes)];
      std::memcpy(&list.block.tags[first + i], row, 8);
      std::memcpy(&list.node_tags[(first + i) * nodes], row + 8, 8 * nodes);
    });
    return true;
  }

  /// In version 2 this section is text even in a binary file.
  void read_periodic() {
    if (version_ == 4) in_.start_data();
    for (std::size_t links = narrow_count("periodic entities", 4); links > 0; --links) {
      PeriodicLink& link = file_.periodic.emplace_back();
      link.dimension = read_dimension();
      link.copy = in_.integer("an entity's tag");
      link.source = in_.integer("its source's tag");
      const auto read_map = [&] {
        for (double& value : link.map.emplace()) value = in_.finite_real("a value of the map");
      };
      // Each version marks in its own way whether a map comes before the nodes.
      std::int64_t pairs = -1;
      if (version_ == 4 && !is_4_0_) {
        const std::size_t values = count("values of a map", 1);
        values == 16 ? read_map() : skip_reals(static_cast<int>(values), "a value of the map");
      } else if (in_.is_in_binary() ? (pairs = in_.signed_size("a count")) < 0
                                    : in_.accept("Affine")) {
        read_map();
      }
      if (pairs < 0) pairs = in_.size("the number of periodic nodes");
      link.node_tags.resize(in_.checked_count(pairs, 2, "periodic nodes"));
      for (auto& tags : link.node_tags) tags = {read_tag("a node's tag"), read_tag("a node's tag")};
    }
  }

  ElementType read_element_type() {
    const int type = in_.integer("an element type");
    for (const auto& [shape, types] : element_types) {
      for (const auto& [number, nodes] : types) {
        if (number == type && nodes > 0) return {shape, nodes};
      }
    }
    in_.fail(
        fmt::format("element type {} is not supported: the elements must have order 1 to 4 "
                    "(gmsh -order), and above order 2 need Mesh.SecondOrderIncomplete = 0",
                    type));
  }

  void read_element(ElementList& list, std::int64_t tag) {
    list.block.tags.push_back(tag);
    for (int i = 0; i < list.block.nodes_per_cell; ++i) {
      list.node_tags.push_back(read_tag("a node's tag"));
    }
  }

  void read_position() {
    for (double& x : file_.node_positions.emplace_back()) x = in_.finite_real("a coordinate");
  }

  /// A value that has 32 bits in binary files before version 4.1, and is a size_t from then on.
  std::int64_t read_tag(std::string_view what) {
    return (version_ == 2 || is_4_0_) && in_.is_in_binary() ? in_.integer(what) : in_.size(what);
  }

  int read_dimension() {
    const int dimension = in_.integer("a dimension");
    if (dimension < 0 || dimension > 3) in_.fail(fmt::format("{} is not a dimension", dimension));
    return dimension;
  }

  /// A minus sign on a group marks reversed orientation, which does not matter here.
  int read_group() {
    const int group = in_.integer("a physical group's number");
    if (group == std::numeric_limits<int>::min()) in_.fail("a group's number is out of range");
    return std::abs(group);
  }

  std::size_t count(std::string_view items, int values) {
    return in_.checked_count(in_.size(fmt::format("the number of {}", items)), values, items);
  }

  /// The same, for a count that is as wide as a tag.
  std::size_t narrow_count(std::string_view items, int values) {
    return in_.checked_count(read_tag(fmt::format("the number of {}", items)), values, items);
  }

  void skip_integers(std::size_t values, std::string_view what) {
    for (; values > 0; --values) in_.integer(what);
  }

  void skip_reals(int values, std::string_view what) {
    for (; values > 0; --values) {
      // Gmsh bounds an empty entity by the largest double, whose rounded text is out of range.
      in_.is_binary_file() ? static_cast<void>(in_.real(what)) : static_cast<void>(in_.word(what));
    }
  }

  ElementList& list_of(EntityId entity, ElementType type) {
    const auto [place, added] = lists_.try_emplace({entity, type}, file_.elements.size());
    if (added) file_.elements.push_back({{type.first, type.second}});
    return file_.elements[place->second];
  }

  std::string_view path_;
  Scanner in_;
  int version_ = 0;
  bool is_4_0_ = false;
  std::set<EntityId> entities_;
  std::map<EntityId, EntityId> parents_;  // Of the entities of partitions.
  std::map<EntityId, std::vector<int>> entity_groups_;
  std::map<std::pair<EntityId, ElementType>, std::size_t> lists_;
  GmshFile file_;
};

}  // namespace

GmshFile parse_gmsh(std::string_view path, std::string_view content) {
  return Parser(path, content).run();
}

}  // namespace kiln::meshing
