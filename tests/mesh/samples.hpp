#pragma once
// Meshes of every shape, and what must hold of any topology.
#include <gtest/gtest.h>

#include <map>
#include <numbers>

#include "common/scratch.hpp"
#include "kiln/fem/meshes.hpp"
#include "kiln/mesh/topology.hpp"
#include "measure.hpp"

namespace kiln::test {

inline Mesh read_text(std::string_view content, const std::string& name = "part.msh") {
  return Mesh::read(ScratchFolder().write(name, content));
}

inline constexpr std::array all_shapes{Shape::line,        Shape::triangle, Shape::quadrilateral,
                                       Shape::tetrahedron, Shape::prism,    Shape::pyramid,
                                       Shape::hexahedron};

inline Mesh box_of(Shape shape, std::array<int, 3> n, const Comm& comm = {}) {
  const int dimension = fe::reference_cell(shape).dimension;
  if (dimension == 1) return fe::box(n[0], comm);
  return dimension == 2 ? fe::box(n[0], n[1], shape, comm) : fe::box(n[0], n[1], n[2], shape, comm);
}

/// A box that is periodic along its first axes.
inline Mesh wrapped(Mesh box, int axes) {
  for (int axis = 0; axis < axes; ++axis) {
    box = box.with_periodic(std::to_string(2 * axis + 1), std::to_string(2 * axis + 2));
  }
  return box;
}

/// The same for all places that are whole steps apart.
inline Position on_torus(const Position& p) {
  const auto wave = [](double x) { return std::sin(2 * std::numbers::pi * x + 1); };
  return {wave(p[0]), wave(p[1]), wave(p[2])};
}

inline Position unchanged(const Position& p) { return p; }

using Fold = Position (*)(const Position&);

/// Where each entity has its `inner_point`, on which all its elements and ghosts must agree.
inline std::vector<Position> shared_places(const Mesh& mesh, const Topology& topology,
                                           int dimension, Fold fold = unchanged) {
  std::map<std::int32_t, Position> places;
  double worst = 0;
  for (std::int32_t element = 0; element < mesh.element_count() + mesh.ghost_count(); ++element) {
    for (int i = 0; i < std::ssize(topology.entities(element, dimension)); ++i) {
      const Position place = fold(place_on(mesh, dimension, {element, i}, inner_point,
                                           topology.orientations(element, dimension)[i]));
      const auto known = places.try_emplace(topology.entities(element, dimension)[i], place).first;
      worst = std::max(worst, distance(known->second, place));
    }
  }
  EXPECT_LT(worst, 1e-9) << "dimension " << dimension;
  EXPECT_EQ(std::ssize(places), topology.count(dimension));
  std::vector<Position> all(topology.count(dimension));
  for (const auto& [entity, place] : places) all.at(entity) = place;
  return all;
}

}  // namespace kiln::test
