// Meshes, their parts, and the ranks that share them.
#include "kiln/fem/meshes.hpp"

#include <fmt/core.h>
#include <nanobind/stl/tuple.h>

#include <cmath>

#include "bindings.hpp"
#include "kiln/cells.hpp"

namespace kiln::python {
namespace {

std::size_t extent(nb::handle array, int axis, const char* name) {
  const std::vector<std::size_t> shape = shape_of(array);
  if (shape.size() != 2) refuse(fmt::format("{} must have 2 axes, not {}", name, shape.size()));
  return shape[axis];
}

Mesh mesh_from(nb::handle coordinates, nb::handle elements) {
  MeshData data{.dimension = static_cast<int>(extent(coordinates, 1, "coordinates")),
                .coordinates = numbers_from(coordinates),
                .element_nodes = indices_from(elements)};
  const auto nodes = static_cast<double>(extent(elements, 1, "elements"));
  while (std::pow(data.geometry_order + 1, data.dimension) < nodes && data.dimension > 1)
    ++data.geometry_order;
  if (std::pow(data.geometry_order + 1, data.dimension) != nodes) {
    refuse(fmt::format("no element in {} dimensions has {} nodes", data.dimension, nodes));
  }
  try {
    return Mesh(std::move(data));
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("{}\nnote: element 1 is row 0. A row lists nodes from 0, with "
                            "x fastest, not around the element",
                            error.what()));
  }
}

template <class Groups>
std::vector<nb::str> names_of(const Groups& groups) {
  std::vector<nb::str> names;
  names.reserve(groups.size());
  for (const auto& group : groups) {
    names.push_back(text_of(group.name.empty() ? std::to_string(group.number) : group.name));
  }
  return names;
}

void bind_mesh(nb::module_& module) {
  nb::class_<Mesh>(module, "Mesh",
                   "Cells in host memory. `kiln.fe.Mesh` makes them a domain for forms.")
      .def(nb::new_(&mesh_from), "coordinates"_a, "elements"_a,
           "From a row for each node, and a row of node numbers for each quadrilateral or "
           "hexahedron, with x fastest.")
      .def_static(
          "open", [](const std::filesystem::path& spec) { return Mesh::open(spec); }, "spec"_a,
          Unlocked(), "A Gmsh file, or 'box:NXxNY[xNZ]' for the unit square or cube.")
      .def_prop_ro("dimension", &Mesh::dimension)
      .def_prop_ro("space_dimension", &Mesh::space_dimension)
      .def_prop_ro("geometry_order", &Mesh::geometry_order)
      .def_prop_ro("element_count", &Mesh::element_count)
      .def_prop_ro(
          "coordinates",
          [](const Mesh& self) { return array_of(self.coordinates(), self.space_dimension()); },
          nb::rv_policy::automatic)
      .def_prop_ro(
          "elements",
          [](const Mesh& self) {
            if (self.blocks().size() > 1)
              refuse("the elements have several shapes; split() gives them one");
            return array_of(self.element_nodes(), self.nodes_per_element());
          },
          nb::rv_policy::automatic)
      .def_prop_ro(
          "face_groups", [](const Mesh& self) { return names_of(self.face_groups()); },
          "The groups of faces.")
      .def_prop_ro(
          "volumes", [](const Mesh& self) { return names_of(self.element_groups()); },
          "The groups of elements.")
      .def("refined", &Mesh::refined, Unlocked(),
           "The same shape, with each element halved along every axis.")
      .def("split", &Mesh::split, Unlocked(), "The same shape, in quadrilaterals or hexahedra.");
}

void bind_comm(nb::module_& module) {
  nb::class_<Comm>(module, "Comm", "The processes, or ranks, that solve one problem together.")
      .def(nb::init<>(), "This process alone.")
      .def_static("world", &Comm::world, Unlocked(),
                  "All that `mpirun` started, or this one alone.")
      .def_static("wrap", &Comm::wrap, "fortran_handle"_a, Unlocked(),
                  "From mpi4py's `comm.py2f()`.")
      .def_prop_ro("rank", &Comm::rank)
      .def_prop_ro("size", &Comm::size)
      .def_prop_ro("fortran_handle", &Comm::fortran_handle, "For mpi4py's `Comm.f2py`.")
      .def("device", &Comm::device, "name"_a = "", Unlocked(), "This rank's share of the machine.")
      .def("barrier", &Comm::barrier, Unlocked())
      .def("sum", nb::overload_cast<double>(&Comm::sum, nb::const_), "value"_a, Unlocked())
      .def("min", &Comm::min, "value"_a, Unlocked())
      .def("max", &Comm::max, "value"_a, Unlocked());
}

using Name = std::tuple<int, int, std::string>;

Mesh from_arrays(nb::handle points,
                 const std::vector<std::tuple<Shape, nb::object, nb::object>>& blocks,
                 const std::vector<Name>& names) {
  std::vector<CellArray> cells;
  cells.reserve(blocks.size());
  for (const auto& [shape, rows, groups] : blocks) {
    cells.push_back({shape, indices_from(rows), indices_from(groups),
                     static_cast<int>(extent(rows, 1, "cells"))});
  }
  std::vector<GroupName> groups;
  groups.reserve(names.size());
  for (const auto& [dimension, number, name] : names) groups.push_back({dimension, number, name});
  const std::vector<double> coordinates = numbers_from(points);
  const auto width = static_cast<int>(extent(points, 1, "points"));
  const nb::gil_scoped_release unlocked;
  return mesh_from_arrays(coordinates, width, cells, groups);
}

Mesh box(const std::vector<std::int64_t>& n, Shape cell, const Comm& comm) {
  if (const fe::ReferenceCell& reference = fe::reference_cell(cell);
      reference.dimension != std::ssize(n)) {
    refuse(fmt::format("a box with {} counts cannot be made of the cell '{}'", n.size(),
                       reference.name));
  }
  if (n.size() == 1) return fe::box(n[0], comm);
  return n.size() == 2 ? fe::box(n[0], n[1], cell, comm) : fe::box(n[0], n[1], n[2], cell, comm);
}

void bind_queries(FormScope& scope) {
  scope.def_static("comm_of", [](const Mesh& mesh) { return mesh.comm(); })
      .def_static("whole_element_count",
                  [](const Mesh& mesh) { return mesh.whole_element_count(); })
      .def_static("notes",
                  [](const Mesh& mesh) {
                    std::vector<nb::str> notes;
                    for (const std::string& note : mesh.notes()) notes.push_back(text_of(note));
                    return notes;
                  })
      .def_static("offset",
                  [](const Mesh& mesh) {
                    return rows_of({&mesh.offset(), 1});
                  })
      .def_static("shapes",
                  [](const Mesh& mesh) {
                    std::vector<Shape> shapes;
                    for (const ElementBlock& block : mesh.blocks()) shapes.push_back(block.shape);
                    return shapes;
                  })
      .def_static("group_names",
                  [](const Mesh& mesh) {
                    std::vector<std::tuple<int, int, nb::str>> names;
                    for (const auto& [dimension, number, name] : mesh.group_names())
                      names.emplace_back(dimension, number, text_of(name));
                    return names;
                  })
      .def_static("periodic_pairs", [](const Mesh& mesh) {
        std::vector<std::pair<nb::str, nb::str>> pairs;
        for (const PeriodicPair& pair : mesh.periodic_pairs())
          pairs.emplace_back(text_of(pair.names[0]), text_of(pair.names[1]));
        return pairs;
      });
}

}  // namespace

void bind_meshes(nb::module_& module, FormScope& scope) {
  bind_comm(module);
  bind_mesh(module);
  nb::enum_<Shape>(scope, "Shape")
      .value("point", Shape::point)
      .value("line", Shape::line)
      .value("triangle", Shape::triangle)
      .value("quadrilateral", Shape::quadrilateral)
      .value("tetrahedron", Shape::tetrahedron)
      .value("hexahedron", Shape::hexahedron)
      .value("prism", Shape::prism)
      .value("pyramid", Shape::pyramid);
  nb::class_<Region>(scope, "Region")
      .def_ro("dimension", &Region::dimension)
      .def_prop_ro("count", [](const Region& self) { return self.entities.size(); });
  bind_queries(scope);
  bind_places(scope);
  scope.def_static("read_mesh", &fe::read_mesh, Unlocked())
      .def_static("box", box, Unlocked())
      .def_static("mesh_from_arrays", from_arrays)
      .def_static(
          "distributed",
          [](const Mesh& mesh, const Comm& comm) {
            return (mesh.part() == nullptr ? mesh.partitioned(comm) : mesh).with_ghosts();
          },
          Unlocked())
      .def_static(
          "quadratic", [](const Mesh& mesh) { return mesh.quadratic(); }, Unlocked())
      .def_static(
          "group_number",
          [](const Mesh& mesh, const std::string& name) { return mesh.region(name).number; },
          Unlocked());
}

}  // namespace kiln::python
