#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/element/cell.hpp"

namespace kiln {

class Comm;
class Topology;
struct CellMesh;
namespace meshing {
struct MeshState;
struct Part;
}  // namespace meshing

/// A place in space.
using Position = std::array<double, 3>;

/// One side of an element: a face in three dimensions, an edge in two, an end in one.
struct Face {
  std::int32_t element = 0;
  /// Its index in the reference cell. In a tensor cell that is 2 * axis + side, where side 0 is the
  /// low end of the axis.
  std::int32_t local = 0;

  friend auto operator<=>(const Face&, const Face&) = default;
};

/// Faces that carry one name, such as a physical surface of Gmsh. Groups may overlap.
struct FaceGroup {
  int number = 0;
  std::string name;  ///< Empty if the group has a number alone.
  /// In increasing order. A face between two elements is listed once, for one of them.
  std::vector<Face> faces;
  /// How many of the file's faces in the group touch no element, and so are not in `faces`.
  std::int64_t faces_off_mesh = 0;
};

/// A face of the boundary that the model ties to another.
struct PeriodicFace {
  Face face;
  /// A number that these two faces alone have, on whichever ranks they are; -1 if the other side is
  /// meshed differently, so that no face matches.
  std::int64_t link = -1;
  /// Takes a place on the face to the frame that the two share: bit 2 exchanges the face's axes,
  /// and then bits 0 and 1 reverse the first and the second. For a triangle it is the index in
  /// `fe::orientations`.
  std::int32_t turn = 0;
  std::int32_t side = 0;  ///< 1 on the copy, and 0 on its source.
};

/// Two pieces of the boundary of which one is a copy of the other, as Gmsh's `Periodic` makes them.
struct PeriodicPair {
  std::array<std::string, 2> names;  ///< Of the source and the copy, such as "curve 4".
  std::vector<PeriodicFace> faces;   ///< Of both.
};

/// Elements that carry one name, such as a physical volume of Gmsh. Groups may overlap.
struct ElementGroup {
  int number = 0;
  std::string name;                    ///< Empty if the group has a number alone.
  std::vector<std::int32_t> elements;  ///< In increasing order.
};

/// Consecutive elements of one shape.
struct ElementBlock {
  Shape shape = Shape::hexahedron;
  std::int32_t first = 0;
  std::int32_t count = 0;
};

/// Some of a mesh's points, edges, faces or elements. On a part of a mesh, each is among the
/// `entities` of one rank, and there on an element that is no ghost. A rank may hold a vertex of a
/// face but not the face, so marks on nodes are completed through a `GatherScatter`.
struct Region {
  int dimension = 0;
  /// Each as an element that has it, and its index among the entities of that reference cell.
  std::vector<Face> entities;
  std::string name;  ///< For messages.
  int number = 0;    ///< Of its group, if it is one.
  /// Those that another rank lists and this one holds too, perhaps on a ghost.
  std::vector<Face> copies;
};

struct GroupName {
  int dimension = 0;
  int number = 0;
  std::string name;
};

/// The element that another was refined from.
struct Parent {
  std::int32_t element = 0;
  int place = 0;  ///< An index into the `child_places` of that element's shape.
};

struct ChildPlace {
  Shape shape = Shape::point;
  fe::Embedding map;  ///< From the child's reference cell into its parent's.
};

/// Where `Mesh::refined` may put a child. A tetrahedron has eight for each of three diagonals.
[[nodiscard]] std::vector<ChildPlace> child_places(Shape parent);

/// The arrays of a mesh of quadrilaterals or hexahedra. The accessors of `Mesh` describe each.
struct MeshData {
  int dimension = 3;
  int geometry_order = 1;
  std::vector<double> coordinates;
  std::vector<std::int32_t> element_nodes;
  std::vector<std::int64_t> element_tags;  ///< May be empty: the tags are then 1, 2, 3, ...
  std::vector<FaceGroup> face_groups;
  std::vector<ElementGroup> element_groups;
  std::vector<PeriodicPair> periodic_pairs;
  Position offset{};
  std::vector<std::string> notes;
};

/// A conforming mesh of cells of any shape, alone or mixed, in host memory. It never changes, and
/// copies share its arrays. `Shape` describes the reference elements.
class Mesh {
 public:
  static constexpr int max_geometry_order = 4;

  /// Throws if an index is out of range, an element is tangled or inside out, or more than two
  /// elements share a face. The elements keep their order.
  explicit Mesh(MeshData data);

  /// The cells of the highest dimension, turned to positive orientation and sorted by shape and
  /// then along a space-filling curve. A cell that is listed twice counts once. Throws likewise.
  explicit Mesh(const CellMesh& cells);

  /// The cells of a Gmsh file (MSH 2, 4.0 or 4.1, text or binary). Throws if bodies overlap.
  [[nodiscard]] static Mesh read(const std::string& path);

  /// The unit square or cube, with x fastest among elements. Its groups 1 to 6 are named xmin,
  /// xmax, ymin, ymax, zmin and zmax.
  [[nodiscard]] static Mesh box(std::int64_t nx, std::int64_t ny);
  [[nodiscard]] static Mesh box(std::int64_t nx, std::int64_t ny, std::int64_t nz);

  /// `spec` is "box:NXxNY", "box:NXxNYxNZ" or the path of a Gmsh file.
  [[nodiscard]] static Mesh open(const std::string& spec);
  /// This rank's part of the same. Rank 0 alone reads a file, and no rank holds the whole of a box.
  [[nodiscard]] static Mesh open(const std::string& spec, const Comm& comm);

  [[nodiscard]] int dimension() const noexcept;       ///< 1 to 3.
  [[nodiscard]] int geometry_order() const noexcept;  ///< 1 (straight) to 4.
  [[nodiscard]] std::int32_t element_count() const noexcept;
  [[nodiscard]] std::int32_t node_count() const noexcept;
  [[nodiscard]] int nodes_per_element() const noexcept;  ///< Of those in the first block.

  /// The coordinates of a node: x, y and z, up to the last that varies over the mesh.
  [[nodiscard]] int space_dimension() const noexcept;
  /// The elements by shape. On a part of a mesh, the shapes of the whole in the same order, each
  /// once, even where this rank has none.
  [[nodiscard]] std::span<const ElementBlock> blocks() const noexcept;
  /// Other ranks' elements behind the faces that this one owns. They follow `element_count()`.
  [[nodiscard]] std::int32_t ghost_count() const noexcept;
  [[nodiscard]] Shape shape(std::int32_t element) const;
  /// In the order of the equispaced Lagrange element of `geometry_order()`. Those of a block's
  /// elements follow one another in memory.
  [[nodiscard]] std::span<const std::int32_t> nodes_of(std::int32_t element) const;

  /// Edges and faces, found once. In the second, those that `periodic_pairs` tie are one;
  /// it throws if the two sides of a pair are meshed differently.
  [[nodiscard]] const Topology& topology() const;
  [[nodiscard]] const Topology& periodic_topology() const;

  /// A group of any dimension, or of the one given. "all" is the boundary of the periodic
  /// topology, unless a group has that name. Of groups that share a name or a number, faces come
  /// first and elements last.
  [[nodiscard]] Region region(std::string_view name_or_number, int dimension = -1) const;
  /// The entities of which all vertices pass a test.
  [[nodiscard]] Region region(int dimension, const std::function<bool(const Position&)>& has) const;
  [[nodiscard]] std::vector<GroupName> group_names() const;

  /// `space_dimension()` values for each node, node by node.
  [[nodiscard]] std::span<const double> coordinates() const noexcept;
  /// The coordinates that follow those, and that all nodes share. Its others are 0.
  [[nodiscard]] const Position& offset() const noexcept;

  /// The `nodes_of` each element but the ghosts, with x fastest. The nodes are
  /// equispaced in the reference element, and the Jacobian determinant is positive.
  [[nodiscard]] std::span<const std::int32_t> element_nodes() const noexcept;

  /// The number that the element has in its file, for messages.
  [[nodiscard]] std::int64_t element_tag(std::int32_t element) const;

  /// Where the point `reference` of the reference element lies in `element`.
  [[nodiscard]] Position position(std::int32_t element, const Position& reference) const;

  /// The derivatives of `position` along each axis of the reference element. Unit normals make up
  /// the three, so that their determinant is the ratio of volumes, areas or lengths.
  [[nodiscard]] std::array<Position, 3> tangents(std::int32_t element,
                                                 const Position& reference) const;

  /// The faces that belong to one element alone, in increasing order.
  [[nodiscard]] std::span<const Face> boundary_faces() const noexcept;

  [[nodiscard]] std::span<const FaceGroup> face_groups() const noexcept;

  /// Finds a group by its name, else by its number, else by its name in another letter case.
  /// The error for an unknown group lists the known ones. A group with faces off the mesh is an
  /// error too, as a condition on it would not hold where it was meant to.
  [[nodiscard]] const FaceGroup& face_group(std::string_view name_or_number) const;

  /// The same for groups of elements.
  [[nodiscard]] std::span<const ElementGroup> element_groups() const noexcept;
  [[nodiscard]] const ElementGroup& element_group(std::string_view name_or_number) const;

  /// Their faces are among `boundary_faces`, with nodes of their own: `periodic_topology` ties
  /// them.
  [[nodiscard]] std::span<const PeriodicPair> periodic_pairs() const noexcept;
  /// This mesh with one more pair, of two groups of faces. `map` takes a place on the source to its
  /// copy; by default it is the translation between the two. Throws unless all faces match.
  [[nodiscard]] Mesh with_periodic(std::string_view source, std::string_view copy,
                                   const std::function<Position(const Position&)>& map = {}) const;
  /// This mesh without the links of `faces`, on either side, and the pairs that then have none.
  [[nodiscard]] Mesh without_periodic(std::span<const Face> faces) const;

  /// What a user should hear of the file, such as volumes that were not saved.
  [[nodiscard]] std::span<const std::string> notes() const noexcept;

  /// This mesh with every node p at `map(p)`, of which it takes `space_dimension()`
  /// coordinates. Throws if that tangles an element.
  [[nodiscard]] Mesh moved(const std::function<Position(const Position&)>& map) const;

  /// The same shape with geometry of order 2 or more, whose elements `moved` can then bend.
  [[nodiscard]] Mesh quadratic() const;

  /// The same shape with each element cut in half along every axis. Element e becomes the
  /// 2^dimension elements from e * 2^dimension on, which keep its tag and its groups.
  /// A pyramid, though, becomes six pyramids and four tetrahedra, which join those blocks.
  [[nodiscard]] Mesh refined() const;
  /// The mesh that `refined` made this one from, or null. Only `with_ghosts` passes it on.
  [[nodiscard]] const Mesh* coarser() const noexcept;
  /// In `coarser()`, for an element that is no ghost.
  [[nodiscard]] Parent parent(std::int32_t element) const;

  /// The same shape in quadrilaterals or hexahedra. If any element is a triangle, a tetrahedron or
  /// a prism, each becomes one element for each of its corners, with its tag, its groups and its
  /// exact shape. Throws for pyramids.
  [[nodiscard]] Mesh split() const;

  /// This rank's part of the mesh that rank 0 gives; it may have no elements. Those that touch
  /// another part come first in their block. It has every group, and its boundary is its share of
  /// the whole's. Spaces and operators on it work across the ranks, so making them is collective,
  /// as are this call and those that make another mesh of a part. With one rank the part is the
  /// whole.
  [[nodiscard]] Mesh partitioned(const Comm& comm) const;
  /// The same for this mesh refined some times. It is cut as soon as that gives equal parts.
  [[nodiscard]] Mesh partitioned(const Comm& comm, int refinements) const;
  /// This part with ghosts, which integrals over interior faces need. Meshes made of it have them
  /// too.
  [[nodiscard]] Mesh with_ghosts() const;
  /// The ranks that share the whole; this process alone, unless the mesh is a part.
  [[nodiscard]] const Comm& comm() const noexcept;
  [[nodiscard]] std::int64_t whole_element_count() const noexcept;
  /// The index of an element in the whole, which is the same on any number of ranks.
  [[nodiscard]] std::int64_t whole_element(std::int32_t element) const;

  /// Kiln's own view of a part; null for a whole mesh.
  [[nodiscard]] const meshing::Part* part() const noexcept;
  /// Kiln's own view of the mesh. Copies have the same.
  [[nodiscard]] const meshing::MeshState& state() const noexcept { return *state_; }
  explicit Mesh(std::shared_ptr<const meshing::MeshState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const meshing::MeshState> state_;
};

/// The two or three counts of a spec that starts with "box:", and none for a path. They give the
/// size of a mesh before it is made.
[[nodiscard]] std::vector<std::int64_t> box_counts(std::string_view spec);

/// For each element, the number of its connected component. Elements that share a vertex or a link
/// of `joined` are connected, and components count from 0 in order of their first element. On a
/// rank's part of a mesh, this is collective and gives the numbers that they have in the whole.
[[nodiscard]] std::vector<std::int32_t> connected_components(
    const Mesh& mesh, std::span<const PeriodicFace> joined = {});

}  // namespace kiln
