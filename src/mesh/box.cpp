#include <algorithm>
#include <charconv>

#include "kiln/mesh.hpp"
#include "mesh/entities.hpp"
#include "mesh/tensor.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Counts = std::array<std::int64_t, 3>;

/// Calls `visit` with each place of a grid, x fastest.
template <class Visit>
void for_each_place(const Counts& counts, Visit visit) {
  for (std::int64_t k = 0; k < counts[2]; ++k) {
    for (std::int64_t j = 0; j < counts[1]; ++j) {
      for (std::int64_t i = 0; i < counts[0]; ++i) visit(Counts{i, j, k});
    }
  }
}

void check_count(std::int64_t count) {
  require(count >= 1, "a box needs at least 1 element along each axis, not {}", count);
}

/// `cells[2]` is 1 in two dimensions.
MeshData box_arrays(int dimension, const Counts& cells) {
  double elements = 1;
  for (const std::int64_t count : cells) {
    check_count(count);
    elements *= static_cast<double>(count);
  }
  meshing::check_index_range(elements, dimension, 1);

  MeshData data{.dimension = dimension, .geometry_order = 1};
  const Counts nodes{cells[0] + 1, cells[1] + 1, dimension == 3 ? cells[2] + 1 : 1};
  data.coordinates.reserve(nodes[0] * nodes[1] * nodes[2] * dimension);
  data.element_nodes.reserve(static_cast<std::size_t>(elements) << dimension);
  for_each_place(nodes, [&](const Counts& at) {
    for (int axis = 0; axis < dimension; ++axis) {
      data.coordinates.push_back(static_cast<double>(at[axis]) / static_cast<double>(cells[axis]));
    }
  });

  for (int side = 0; side < 2 * dimension; ++side) {
    data.face_groups.push_back(
        {side + 1, fmt::format("{}{}", "xyz"[side / 2], side % 2 == 0 ? "min" : "max")});
  }
  std::int32_t element = 0;
  for_each_place(cells, [&](const Counts& at) {
    for (int corner = 0; corner < 1 << dimension; ++corner) {
      const auto [i, j, k] = meshing::grid_place(corner, 2);
      data.element_nodes.push_back(
          static_cast<std::int32_t>(at[0] + i + nodes[0] * (at[1] + j + nodes[1] * (at[2] + k))));
    }
    for (int side = 0; side < 2 * dimension; ++side) {
      if (at[side / 2] == side % 2 * (cells[side / 2] - 1)) {
        data.face_groups[side].faces.push_back({element, side});
      }
    }
    ++element;
  });
  return data;
}

std::vector<Face> all_sides(const MeshData& box) {
  std::vector<Face> faces;
  for (const FaceGroup& side : box.face_groups) {
    faces.insert(faces.end(), side.faces.begin(), side.faces.end());
  }
  return faces;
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

Mesh Mesh::box(std::int64_t nx, std::int64_t ny) {
  MeshData data = box_arrays(2, {nx, ny, 1});
  std::vector<Face> boundary = all_sides(data);
  return {std::move(data), std::move(boundary)};
}

Mesh Mesh::box(std::int64_t nx, std::int64_t ny, std::int64_t nz) {
  MeshData data = box_arrays(3, {nx, ny, nz});
  std::vector<Face> boundary = all_sides(data);
  return {std::move(data), std::move(boundary)};
}

Mesh Mesh::open(const std::string& spec) {
  const std::vector<std::int64_t> counts = box_counts(spec);
  if (counts.empty()) return read(spec);
  return counts.size() == 2 ? box(counts[0], counts[1]) : box(counts[0], counts[1], counts[2]);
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
