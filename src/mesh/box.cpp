#include "mesh/box.hpp"

#include <charconv>
#include <cmath>

#include "kiln/fem/meshes.hpp"
#include "mesh/pattern.hpp"
#include "mesh/pieces.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Counts = std::array<std::int64_t, 3>;

void check_count(std::int64_t count) {
  require(count >= 1, "a box needs at least 1 element along each axis, not {}", count);
}

std::int64_t size_of(const Counts& counts) { return counts[0] * counts[1] * counts[2]; }

/// In a grid with x fastest.
std::int64_t index_in(const Counts& counts, const Counts& at) {
  return at[0] + counts[0] * (at[1] + counts[1] * at[2]);
}

/// Calls `visit(index, place)` on all cores for each place of a grid.
template <class Visit>
void each_place(const Counts& counts, const Visit& visit) {
  in_parallel(size_of(counts), 4 * meshing::loop_grain, [&](std::int64_t first, std::int64_t end) {
    Counts at{first % counts[0], first / counts[0] % counts[1], first / (counts[0] * counts[1])};
    for (auto index = static_cast<std::int32_t>(first); index < end; ++index) {
      visit(index, at);
      for (int axis = 0; axis < 3 && ++at[axis] == counts[axis]; ++axis) at[axis] = 0;
    }
  });
}

/// One rank's elements in a box. The axes that the box lacks have one.
class Brick {
 public:
  Brick(std::span<const std::int64_t> counts, int rank, int ranks)
      : dimension_(static_cast<int>(counts.size())) {
    std::ranges::copy(counts, whole_.begin());
    count_ = whole_;
    while (ranks > 1) {
      // Thirds, where they come out even, keep the bricks alike.
      const int low_ranks = ranks / (ranks % 2 != 0 && ranks % 3 == 0 ? 3 : 2);
      const auto axis = std::max_element(count_.begin(), count_.end()) - count_.begin();
      const std::int64_t low = std::llround(static_cast<double>(count_[axis]) * low_ranks / ranks);
      if (rank < low_ranks) {
        count_[axis] = low;
        ranks = low_ranks;
      } else {
        first_[axis] += low;
        count_[axis] -= low;
        rank -= low_ranks;
        ranks -= low_ranks;
      }
    }
    double elements = 1;
    for (const std::int64_t count : count_) elements *= static_cast<double>(count);
    meshing::check_size(elements, std::ldexp(elements, dimension_));
    if (elements > 0) vertices_ = vertices_of(count_);
  }

  [[nodiscard]] meshing::Arrays arrays() const {
    constexpr std::array shapes{Shape::line, Shape::quadrilateral, Shape::hexahedron};
    meshing::Skeleton skeleton{
        dimension_, {{shapes[dimension_ - 1], 0, static_cast<std::int32_t>(size_of(count_))}}};
    skeleton.vertex_count = static_cast<std::int32_t>(size_of(vertices_));
    skeleton.vertices = meshing::entity_rows<std::int32_t>(skeleton.blocks, 0);
    each_place(count_, [&](std::int32_t element, const Counts& at) {
      const std::span<std::int32_t> row = skeleton.vertices[element];
      for (int i = 0; i < std::ssize(row); ++i) {
        row[i] = static_cast<std::int32_t>(
            index_in(vertices_, {at[0] + i % 2, at[1] + i / 2 % 2, at[2] + i / 4}));
      }
    });
    meshing::Arrays mesh{.space_dimension = dimension_, .nodes = skeleton.vertices};
    mesh.coordinates.resize(size_of(vertices_) * dimension_);
    each_place(vertices_, [&](std::int64_t vertex, const Counts& at) {
      for (int axis = 0; axis < dimension_; ++axis) {
        mesh.coordinates[vertex * dimension_ + axis] =
            static_cast<double>(first_[axis] + at[axis]) / static_cast<double>(whole_[axis]);
      }
    });
    for (int side = 0; side < 2 * dimension_; ++side) {
      const FaceGroup& group = mesh.groups[dimension_ - 1].emplace_back(
          FaceGroup{side + 1, fmt::format("{}{}", "xyz"[side / 2], side % 2 == 0 ? "min" : "max"),
                    faces(side)});
      const auto added =
          skeleton.boundary.insert(skeleton.boundary.end(), group.faces.begin(), group.faces.end());
      std::inplace_merge(skeleton.boundary.begin(), added, skeleton.boundary.end());
    }
    mesh.topology = std::make_shared<Topology::State>(std::move(skeleton));
    return mesh;
  }

  [[nodiscard]] meshing::Part part(const Comm& comm) const {
    meshing::Part result{comm,
                         {size_of(whole_)},
                         std::vector<std::int64_t>(size_of(count_)),
                         std::vector<std::int64_t>(size_of(vertices_), -1)};
    const auto moved = [&](const Counts& at) {
      return Counts{first_[0] + at[0], first_[1] + at[1], first_[2] + at[2]};
    };
    each_place(count_, [&](std::int32_t element, const Counts& at) {
      result.whole_elements[element] = index_in(whole_, moved(at));
    });
    each_place(vertices_, [&](std::int32_t vertex, const Counts& at) {
      for (int side = 0; side < 2 * dimension_; ++side) {
        if (!is_cut(side) || at[side / 2] != side % 2 * count_[side / 2]) continue;
        result.vertex_names[vertex] = index_in(vertices_of(whole_), moved(at));
      }
    });
    return result;
  }

 private:
  [[nodiscard]] Counts vertices_of(Counts counts) const {
    for (int axis = 0; axis < dimension_; ++axis) ++counts[axis];
    return counts;
  }

  /// Whether another brick lies beyond a side, which counts as in `Face`.
  [[nodiscard]] bool is_cut(int side) const {
    const int axis = side / 2;
    return side % 2 == 0 ? first_[axis] > 0 : first_[axis] + count_[axis] < whole_[axis];
  }

  [[nodiscard]] std::vector<Face> faces(int side) const {
    if (size_of(count_) == 0 || is_cut(side)) return {};
    Counts layer = count_;
    layer[side / 2] = 1;
    std::vector<Face> found(size_of(layer));
    each_place(layer, [&](std::int32_t index, Counts at) {
      at[side / 2] = side % 2 * (count_[side / 2] - 1);
      found[index] = {static_cast<std::int32_t>(index_in(count_, at)), side};
    });
    return found;
  }

  int dimension_;
  Counts whole_{1, 1, 1}, first_{}, count_{}, vertices_{};
};

Mesh box_of(std::initializer_list<std::int64_t> counts, Shape shape, const Comm& comm) {
  const fe::ReferenceCell& cell = fe::reference_cell(shape);
  require(cell.dimension == std::ssize(counts),
          "a box of {} dimensions cannot have the {} as its cell", counts.size(), cell.name);
  const Mesh cubes = meshing::tensor_box(counts, comm);
  if (cell.is_tensor()) return cubes.with_ghosts();
  using meshing::Cut;
  const Cut cut = shape == Shape::prism ? Cut::prisms : Cut::pyramids;
  meshing::Array<Parent> parents;
  meshing::Arrays arrays =
      meshing::subdivide(cubes.state(), cell.is_simplex() ? Cut::simplices : cut, parents);
  arrays.tags = meshing::Array<std::int64_t>();
  return meshing::finish(std::move(arrays)).with_ghosts();
}

/// The numbers of "4x3x2", or nothing if `text` is not of that form.
std::vector<std::int64_t> parse_counts(std::string_view text) {
  std::vector<std::int64_t> counts;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data();; ++next) {
    const auto [stop, error] = std::from_chars(next, end, counts.emplace_back());
    if (error != std::errc()) return {};
    if (stop == end) return counts;
    if (*stop != 'x' && *stop != 'X') return {};
    next = stop;
  }
}

}  // namespace

Mesh meshing::tensor_box(std::span<const std::int64_t> counts, const Comm& comm) {
  double vertices = 1;
  for (const std::int64_t count : counts) {
    check_count(count);
    vertices *= static_cast<double>(count) + 1;
  }
  require(comm.size() == 1 || vertices < 0x1p50, "a box has fewer than 2^50 vertices, not {:.0f}",
          vertices);
  const Brick brick(counts, comm.rank(), comm.size());
  Arrays arrays = brick.arrays();
  if (comm.size() == 1) return finish(std::move(arrays));
  const std::vector<std::int32_t> all_here(arrays.topology->own_count());
  return finish(std::move(cut(arrays, brick.part(comm), all_here, 1).front()));
}

Mesh Mesh::box(std::int64_t nx, std::int64_t ny) {
  return box_of({nx, ny}, Shape::quadrilateral, {});
}

Mesh Mesh::box(std::int64_t nx, std::int64_t ny, std::int64_t nz) {
  return box_of({nx, ny, nz}, Shape::hexahedron, {});
}

Mesh fe::box(std::int64_t nx, const Comm& comm) { return box_of({nx}, Shape::line, comm); }

Mesh fe::box(std::int64_t nx, std::int64_t ny, Shape cell, const Comm& comm) {
  return box_of({nx, ny}, cell, comm);
}

Mesh fe::box(std::int64_t nx, std::int64_t ny, std::int64_t nz, Shape cell, const Comm& comm) {
  return box_of({nx, ny, nz}, cell, comm);
}

std::vector<std::int64_t> box_counts(std::string_view spec) {
  constexpr std::string_view prefix = "box:";
  if (!meshing::equal_but_for_case(spec.substr(0, prefix.size()), prefix)) return {};
  std::vector<std::int64_t> counts = parse_counts(spec.substr(prefix.size()));
  require(counts.size() == 2 || counts.size() == 3,
          "'{}' is not a box: write box:NXxNY or box:NXxNYxNZ, such as box:8x8x4", spec);
  for (const std::int64_t count : counts) check_count(count);
  return counts;
}

}  // namespace kiln
