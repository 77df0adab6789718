// Linear elasticity as a weak form of one's own. It finds the energy of a stretched, turned block.
#include <cmath>
#include <cstdio>
#include <kiln/operator.hpp>
#include <kiln/vectors.hpp>

struct Material {
  double lambda, mu;
};

int main() try {
  const kiln::Device device;
  const kiln::Mesh mesh = kiln::Mesh::box(4, 3, 2);
  const kiln::Space space(device, mesh, /*order=*/2, /*components=*/3);
  const kiln::Function x = kiln::coordinates(device, mesh, space.basis().rule());
  const kiln::PointFunction stress{kiln::Source::from_file("elasticity.h"), "elasticity"};
  const kiln::Operator a(stress.with_context("Material", Material{2, 3}),
                         {kiln::gradient(space), kiln::gradient(x), kiln::weight()},
                         {kiln::gradient(space)});

  // u = (x - y, x, 0) is a unit strain along x and a rotation, so a(u, u) = lambda + 2 mu.
  const auto nodes =
      kiln::node_coordinates(mesh, kiln::number_nodes(mesh, 2), space.basis().nodes());
  std::vector<double> values(space.size());
  for (std::size_t i = 0, count = values.size() / 3; i < count; ++i) {
    values[i] = nodes[3 * i] - nodes[3 * i + 1];
    values[count + i] = nodes[3 * i];
  }
  const kiln::Buffer<double> u = device.upload(values);
  const kiln::Buffer<double> force = device.allocate<double>(space.size());
  a.apply(u, force);
  const double energy = kiln::VectorKernels(device).dot(u, force);
  std::printf("a(u, u) = %.12f on %s\n", energy, device.name().c_str());
  return std::abs(energy - 8) < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
