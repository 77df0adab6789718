// The program of docs/tutorial.md.
#include <cmath>
#include <cstdio>
#include <kiln/cg.hpp>
#include <kiln/forms.hpp>
#include <kiln/multigrid.hpp>
#include <kiln/newton.hpp>
#include <kiln/patterns.hpp>
#include <kiln/vtu.hpp>

namespace {

void expect(const char* what, double value, double exact) {
  std::printf("%s: %.6f\n", what, value);
  if (!(std::abs(value - exact) < 1e-5)) throw std::runtime_error("that is wrong");
}

void first_kernel(const kiln::Device& device) {
  const kiln::Buffer<double> x = device.upload(std::vector{0.0, 3.0, 6.0, 3.0, 0.0});
  const kiln::Buffer<double> y = device.upload(std::vector(5, 0.0));
  const kiln::Kernel smooth = device.build("smooth.okl", "smooth", {{"BLOCK", 256}});
  smooth(x.size(), x, y);
  expect("the smoothed peak", y.download()[2], 4);
}

void first_pattern(const kiln::Device& device) {
  const int n = 1000;
  const kiln::View<double, 1> x(device, "x", n);
  kiln::parallel_for(n, KILN_LAMBDA((x, n), (int i) { x(i) = (i + 0.5) / n; }));
  const double sum = kiln::parallel_reduce(
      n, kiln::Sum<double>(),
      KILN_LAMBDA((x), (int i, double& total) { total += 4 / (1 + x(i) * x(i)); }));
  expect("pi", sum / n, M_PI);
}

void conduction(const kiln::Device& device, const char* output) {
  const kiln::Mesh mesh = kiln::Mesh::box(6, 2);
  const kiln::Numbering numbering = kiln::number_nodes(mesh, 3);
  const kiln::Space space(device, mesh, numbering, kiln::Quadrature::gauss(5));
  const kiln::Function x = kiln::coordinates(device, mesh, space.basis().rule());

  std::vector<std::int32_t> fixed = kiln::entries_on_faces(space, mesh.face_group("xmin").faces);
  std::vector<double> values(space.size(), 0.0);
  const kiln::Buffer<double> no_source = device.upload(values);
  for (const std::int32_t i : kiln::entries_on_faces(space, mesh.face_group("xmax").faces)) {
    fixed.push_back(i);
    values[i] = 1;
  }
  const kiln::Buffer<double> u = device.upload(values);

  const kiln::Operator laplacian = kiln::helmholtz(space, x, {.diffusivity = 1.0});
  kiln::ConjugateGradient(laplacian, fixed).solve(no_source, u);
  expect("the mean with k = 1", kiln::integrate(x, {space, u}, "u"), 0.5);

  const kiln::Operator residual(
      {kiln::Source::from_file("heat.h"), "heat"},
      {kiln::value(space), kiln::gradient(space), kiln::gradient(x), kiln::weight()},
      {kiln::gradient(space)});
  const kiln::NewtonResult result = kiln::Newton(residual, fixed).solve(u);
  std::printf("Newton took %d steps\n", result.iterations);
  expect("the mean with k = 1 + u^2", kiln::integrate(x, {space, u}, "u"), 9.0 / 16);

  if (output == nullptr) return;
  u.read(values);
  kiln::write_vtu(output, mesh, numbering, space.basis().nodes(), {{{"u", values}}});
}

}  // namespace

int main(int argc, char** argv) try {
  const kiln::Device device;
  std::printf("on %s\n", device.name().c_str());
  first_kernel(device);
  first_pattern(device);
  conduction(device, argc > 1 ? argv[1] : nullptr);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
