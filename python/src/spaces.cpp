// The spaces that point functions work on.
#include <fmt/core.h>

#include <algorithm>

#include "bindings.hpp"
#include "kiln/multigrid.hpp"
#include "kiln/vtu.hpp"

namespace kiln::python {
namespace {

std::span<const Face> faces_of(const Mesh& mesh, const std::string& group) {
  const auto is_named = [&](const FaceGroup& each) { return each.name == group; };
  if (group == "all" && std::ranges::none_of(mesh.face_groups(), is_named))
    return mesh.boundary_faces();
  return mesh.face_group(group).faces;
}

const MeshSpace& whole(const MeshSpace& space) {
  if (space.is_on_faces) refuse("this needs the whole space, not its faces");
  return space;
}

Array<std::int32_t> entries_on(const MeshSpace& self, const std::string& group) {
  return array_of<std::int32_t>(entries_on_faces(whole(self).space, faces_of(self.mesh, group)));
}

void write(const MeshSpace& self, const std::filesystem::path& path, const nb::kwargs& fields) {
  std::vector<std::vector<double>> values;
  std::vector<NodalField> named;
  for (const auto [name, array] : fields) {
    const std::vector<double>& numbers = values.emplace_back(numbers_from(array));
    const std::size_t nodes = std::max(self.numbering->node_count, 1);
    const std::vector<std::size_t> shape = shape_of(array);
    if (numbers.size() % nodes != 0 || (shape.size() > 1 && shape[0] != nodes)) {
      refuse(fmt::format("field '{}' has the shape {}, but needs a row for each of {} nodes",
                         nb::cast<std::string>(name), nb::str(nb::tuple(nb::cast(shape))).c_str(),
                         nodes));
    }
    named.push_back(
        {nb::cast<std::string>(name), numbers, static_cast<int>(numbers.size() / nodes)});
  }
  const nb::gil_scoped_release unlocked;
  write_vtu(path, self.mesh, *self.numbering, self.space.basis().nodes(), named);
}

}  // namespace

void bind_spaces(nb::module_& module) {
  nb::class_<Quadrature>(module, "Quadrature", "A rule for integrals over [-1, 1].")
      .def_static("gauss", &Quadrature::gauss, "count"_a)
      .def_static("lobatto", &Quadrature::lobatto, "count"_a)
      .def_ro("points", &Quadrature::points)
      .def_ro("weights", &Quadrature::weights);

  nb::class_<Function> function(module, "Function",
                                "A vector, with the space that gives it meaning.");
  nb::class_<MeshSpace>(module, "Space",
                        "Continuous polynomials on a mesh. A vector is `[node][component]`.")
      .def(
          "__init__",
          [](MeshSpace* self, const Device& device, const Mesh& mesh, int order, int components,
             const std::optional<Quadrature>& rule) {
            const nb::gil_scoped_release unlocked;
            const auto numbering = std::make_shared<Numbering>(number_nodes(mesh, order));
            new (self)
                MeshSpace{{device, mesh, *numbering, rule ? *rule : Quadrature::gauss(order + 2),
                           components, ComponentOrder::interleaved},
                          mesh,
                          numbering};
          },
          "device"_a, "mesh"_a, "order"_a, "components"_a = 1, "rule"_a = nb::none(),
          "The rule is by default Gauss's, with order + 2 points.")
      .def_prop_ro(
          "size", [](const MeshSpace& self) { return self.space.size(); },
          "The entries of a vector.")
      .def_prop_ro("device", [](const MeshSpace& self) { return self.space.device(); })
      .def_ro("mesh", &MeshSpace::mesh)
      .def(
          "nodes",
          [](const MeshSpace& self) {
            return array_of<double>(
                node_coordinates(self.mesh, *self.numbering, self.space.basis().nodes()),
                self.mesh.dimension());
          },
          "A row of coordinates for each node.")
      .def(
          "geometry",
          [](const MeshSpace& self) {
            return coordinates(self.space.device(), self.mesh, whole(self).space.basis().rule());
          },
          Unlocked(),
          "The map into the mesh, at this space's points. Its gradient is the transposed Jacobian.")
      .def("entries_on", entries_on, "group"_a = "all",
           "The entries on a group of faces, as a solver's `fixed` takes them.")
      .def(
          "on_faces",
          [](const MeshSpace& self, const std::string& group) {
            const std::span<const Face> faces = faces_of(self.mesh, group);
            const Space& space = whole(self).space;
            return std::pair(
                MeshSpace{space.on_faces(faces), self.mesh, self.numbering, true},
                coordinates(space.device(), self.mesh, space.basis().rule()).on_faces(faces));
          },
          "group"_a = "all", "The same vectors seen on a group of faces, and the geometry there.")
      .def("write_vtu", write, "path"_a, "fields"_a,
           "Writes vectors for ParaView: `space.write_vtu('u.vtu', u=u)`.");

  function
      .def(
          "__init__",
          [](Function* self, const MeshSpace& space, nb::handle values) {
            new (self) Function{
                space.space,
                Loan(space.space.device()).keep(values, space.space.restriction().components())};
          },
          "space"_a, "values"_a,
          "It shares `values`: a Buffer, or an array in the device's memory.")
      .def_ro("values", &Function::values);
}

}  // namespace kiln::python
