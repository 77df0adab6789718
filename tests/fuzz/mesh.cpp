// Any bytes must yield a sound mesh, or an error that names the file.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "io/gmsh/file.hpp"
#include "kiln/error.hpp"
#include "kiln/locate.hpp"
#include "kiln/mesh/topology.hpp"

namespace {

void expect(bool condition, const char* fault) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", fault);
  std::abort();
}

std::optional<kiln::Mesh> read(std::string_view content) {
  try {
    return kiln::meshing::read_gmsh("part.msh", content);
  } catch (const kiln::Error& error) {
    expect(error.kind() == kiln::ErrorKind::invalid_argument &&
               std::string_view(error.what()).starts_with("part.msh:"),
           error.what());
    return std::nullopt;
  }
}

void use(const kiln::Mesh& mesh) {
  expect(mesh.element_count() > 0, "the mesh is empty");
  for (const double x : mesh.coordinates()) expect(std::isfinite(x), "a node is not finite");
  for (const kiln::PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const kiln::PeriodicFace& tied : pair.faces) {
      if (tied.link < 0) return use(mesh.without_periodic(mesh.boundary_faces()));
    }
  }
  const kiln::Topology& topology = mesh.periodic_topology();
  for (int dimension = 0; dimension < mesh.dimension(); ++dimension) {
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      for (const std::int32_t entity : topology.entities(element, dimension)) {
        expect(entity >= 0 && entity < topology.count(dimension), "an entity is out of range");
      }
    }
  }
  expect(std::ssize(kiln::connected_components(mesh)) == mesh.element_count(), "a part is missing");
  (void)kiln::Locator(mesh).find(mesh.position(0, {0.5, -0.5, 1}));
  (void)kiln::find_crack(mesh);

  const kiln::Mesh fine = mesh.refined();
  const int shift = mesh.dimension() - 1;
  expect(fine.boundary_faces().size() == mesh.boundary_faces().size() << shift,
         "refinement changes the boundary");
  for (std::size_t i = 0; i < mesh.face_groups().size(); ++i) {
    expect(fine.face_groups()[i].faces.size() == mesh.face_groups()[i].faces.size() << shift,
           "refinement changes a group");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (const auto mesh = read({reinterpret_cast<const char*>(data), size})) use(*mesh);
  return 0;
}
