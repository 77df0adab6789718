// Solves -div grad u = 0 on a mesh, with u = x on its boundary. The answer is x.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <kiln/cg.hpp>
#include <kiln/forms.hpp>
#include <kiln/multigrid.hpp>

int main(int argc, char** argv) try {
  const kiln::Device device;
  const kiln::Mesh mesh = kiln::Mesh::open(argc > 1 ? argv[1] : "box:3x2");
  const kiln::Numbering numbering = kiln::number_nodes(mesh, 2);
  const kiln::Space space(device, mesh, numbering, kiln::Quadrature::gauss(4));
  const kiln::Operator a =
      kiln::helmholtz(space, kiln::coordinates(device, mesh, space.basis().rule()), {});

  const std::vector<double> nodes = kiln::node_coordinates(mesh, numbering, space.basis().nodes());
  const std::vector<std::int32_t> fixed = kiln::entries_on_faces(space, mesh.boundary_faces());
  std::vector<double> values(space.size());
  const kiln::Buffer<double> load = device.upload(values);
  for (const std::size_t node : fixed) values[node] = nodes[node * mesh.dimension()];
  const kiln::Buffer<double> u = device.upload(values);
  kiln::ConjugateGradient(a, fixed).solve(load, u);

  u.read(values);
  double error = 0;
  for (std::size_t node = 0; node < values.size(); ++node) {
    error = std::max(error, std::abs(values[node] - nodes[node * mesh.dimension()]));
  }
  std::printf("largest error %.1e on %s\n", error, device.name().c_str());
  return error < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
