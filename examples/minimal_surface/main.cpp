// A soap film on a wire frame. Only the residual is written (area.h); Kiln derives its Jacobian.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <kiln/newton.hpp>

int main() try {
  const kiln::Device device;
  const kiln::Mesh mesh = kiln::Mesh::box(6, 6);
  const kiln::Numbering numbering = kiln::number_nodes(mesh, 3);
  const kiln::Space space(device, mesh, numbering, kiln::Quadrature::gauss(4));
  const kiln::Function x = kiln::coordinates(device, mesh, space.basis().rule());
  const kiln::Operator residual({kiln::Source::from_file("area.h"), "area"},
                                {kiln::gradient(space), kiln::gradient(x), kiln::weight()},
                                {kiln::gradient(space)});

  // The frame is the edge of Scherk's surface over the unit square. Inside, the film starts flat.
  const std::vector<double> nodes = kiln::node_coordinates(mesh, numbering, space.basis().nodes());
  std::vector<double> scherk(space.size()), film(space.size());
  std::vector<std::int32_t> frame;
  for (std::int32_t i = 0; i < numbering.node_count; ++i) {
    const double px = nodes[2 * i] - 0.5, py = nodes[2 * i + 1] - 0.5;
    scherk[i] = std::log(std::cos(py) / std::cos(px));
    if (std::max(std::abs(px), std::abs(py)) < 0.5 - 1e-9) continue;
    frame.push_back(i);
    film[i] = scherk[i];
  }

  const kiln::Buffer<double> u = device.upload(film);
  kiln::NewtonOptions options;
  options.progress = [](const kiln::NewtonResult& state) {
    std::printf("iteration %d: residual %.2e\n", state.iterations, state.residual);
  };
  const kiln::NewtonResult result = kiln::Newton(residual, frame).solve(u, options);

  film = u.download();
  double error = 0;
  for (std::size_t i = 0; i < film.size(); ++i)
    error = std::max(error, std::abs(film[i] - scherk[i]));
  std::printf("the film is within %.1e of Scherk's surface\n", error);
  return result.converged() && error < 1e-5 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
