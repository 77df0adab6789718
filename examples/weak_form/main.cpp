// A weak form of one's own, as a fused matrix-free operator.
#include <cmath>
#include <cstdio>
#include <kiln/operator.hpp>
#include <numeric>

struct Medium {
  double diffusivity;
  double wind[2];
};

int main() try {
  const kiln::Device device;
  const kiln::Mesh mesh = kiln::Mesh::box(8, 5);
  const kiln::Numbering numbering = kiln::number_nodes(mesh, 4);
  const kiln::Space space(device, mesh, numbering, kiln::Quadrature::gauss(6));
  const kiln::Function x = kiln::coordinates(device, mesh, space.basis().rule());
  const kiln::PointFunction transport{kiln::Source::from_file("transport.h"), "transport"};
  const kiln::Operator a(transport.with_context("Medium", Medium{0.5, {3, 0}}),
                         {kiln::gradient(space), kiln::gradient(x), kiln::weight()},
                         {kiln::gradient(space), kiln::value(space)});

  // With u = v = x on the unit square, the form is k + w_x / 2.
  const std::vector<double> nodes = kiln::node_coordinates(mesh, numbering, space.basis().nodes());
  std::vector<double> u(space.size());
  for (std::size_t i = 0; i < u.size(); ++i) u[i] = nodes[2 * i];
  const kiln::Buffer<double> au = device.allocate<double>(space.size());
  a.apply(device.upload(u), au);
  const double form = std::inner_product(u.begin(), u.end(), au.download().begin(), 0.0);
  std::printf("a(x, x) = %.12f on %s\n", form, device.name().c_str());
  return std::abs(form - 2) < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
