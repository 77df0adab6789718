// The flow's residual against the conservation laws, which are written out again here.
#include <cmath>
#include <random>

#include "common/devices.hpp"
#include "kiln/newton.hpp"

namespace kiln::test {
namespace {

using State = std::array<double, 5>;

/// `Volume` of apps/flow/navier_stokes.okl, at a Mach number of 0.5.
struct Volume {
  double compressibility = 0.35, eckert = 0.1, viscosity = 0, conductivity = 0;
  double order = 1, shift = 0;
};

State exact(const Position& p) {
  const auto [x, y, z] = p;
  return {0.4 * std::sin(x + 2 * y - z), 1 + 0.3 * std::cos(2 * x - y + z),
          0.5 + 0.3 * std::sin(x + y + 2 * z), 0.3 * std::cos(x - 2 * z) - 0.6 * y,
          0.2 * std::sin(2 * x + z) * std::cos(y)};
}

State slope(const std::function<State(const Position&)>& f, Position p, int axis) {
  constexpr double step = 1e-4;
  p[axis] += step;
  State result = f(p);
  p[axis] -= 2 * step;
  const State behind = f(p);
  for (int c = 0; c < 5; ++c) result[c] = (result[c] - behind[c]) / (2 * step);
  return result;
}

/// The divergence of the fluxes of mass, momentum and energy.
State source(const Volume& gas, const Position& at) {
  State sum{};
  for (int i = 0; i < 3; ++i) {
    const auto flux = [&](const Position& p) {
      const State y = exact(p);
      const std::array d{slope(exact, p, 0), slope(exact, p, 1), slope(exact, p, 2)};
      const double mass = (1 + gas.compressibility * y[0]) / (1 + y[4]) * y[1 + i];
      State f{mass, 0, 0, 0, mass * y[4] - gas.conductivity * d[i][4]};
      for (int j = 0; j < 3; ++j) {
        const double stress =
            gas.viscosity *
            (d[i][1 + j] + d[j][1 + i] - (i == j ? 2 * (d[0][1] + d[1][2] + d[2][3]) / 3 : 0));
        f[1 + j] = mass * y[1 + j] + (i == j ? y[0] : 0) - stress;
        f[4] += gas.eckert * (mass * y[1 + j] / 2 - stress) * y[1 + j];
      }
      return f;
    };
    const State part = slope(flux, at, i);
    for (int c = 0; c < 5; ++c) sum[c] += part[c];
  }
  return sum;
}

/// The flow on a sheared cube, with every unknown given on its surface.
struct Manufactured {
  Manufactured(int elements, const Volume& gas)
      : mesh(Mesh::box(elements, elements, elements).moved([](const Position& p) {
          return Position{p[0] + 0.2 * p[1] * p[2], p[1] + 0.1 * p[0], p[2] * (1 - 0.2 * p[0])};
        })),
        numbering(number_nodes(mesh, static_cast<int>(gas.order))),
        space(device, mesh, numbering, Quadrature::gauss(numbering.order + 1), 5,
              ComponentOrder::interleaved),
        residual(make_residual(gas)) {
    const std::vector<double> nodes = node_coordinates(mesh, numbering, space.basis().nodes());
    for (std::size_t i = 0; i < nodes.size(); i += 3) {
      for (const double entry : exact({nodes[i], nodes[i + 1], nodes[i + 2]}))
        solution.push_back(entry);
    }
    for (const Face& face : mesh.boundary_faces()) {
      for (const int node : face_nodes(3, numbering.order, face.local)) {
        for (int c = 0; c < 5; ++c)
          fixed.push_back(space.restriction().position(face.element, node, c));
      }
    }
  }

  [[nodiscard]] Operator make_residual(const Volume& gas) const {
    const Source text = Source::from_file("apps/flow/navier_stokes.okl");
    const Function x = coordinates(device, mesh, space.basis().rule());
    const PointData factors(space, 10), right_side(space, 5);
    Operator({text, "geometry"}, {gradient(x), weight()}, {stored(factors)}).apply();
    std::vector<double> values(right_side.restriction.size());
    const std::vector<double>& line = space.basis().rule().points;
    const int q = space.basis().rule().size();
    for (int e = 0; e < mesh.element_count(); ++e) {
      for (int i = 0; i < q * q * q; ++i) {
        const State terms =
            source(gas, mesh.position(e, {line[i % q], line[i / q % q], line[i / q / q]}));
        for (int c = 0; c < 5; ++c) values[right_side.restriction.position(e, i, c)] = terms[c];
      }
    }
    Buffer<double>(right_side.values).write(values);
    const Function offset{space, device.upload(std::vector<double>(space.size()))};
    return {
        PointFunction{text, "interior", {.defines = {{"SOURCE", 1}}}}.with_context("Volume", gas),
        {value(space), gradient(space), value(offset), stored(factors), stored(right_side)},
        {value(space), gradient(space)}};
  }

  /// The root mean square of each unknown's error at the nodes.
  [[nodiscard]] State errors() const {
    const Buffer<double> u = device.upload(solution);
    const NewtonResult result = Newton(residual, fixed, point_block_jacobi, 300)
                                    .solve(u, {.rtol = 1e-4, .keep_preconditioner_up_to = 1000});
    EXPECT_TRUE(result.converged());
    const std::vector<double> found = u.download();
    State sums{};
    for (std::size_t i = 0; i < found.size(); ++i)
      sums[i % 5] += std::pow(found[i] - solution[i], 2);
    for (double& sum : sums) sum = std::sqrt(sum / numbering.node_count);
    return sums;
  }

  Device device;
  Mesh mesh;
  Numbering numbering;
  Space space;
  Operator residual;
  std::vector<double> solution;
  std::vector<std::int32_t> fixed;
};

TEST(NavierStokes, TheJacobianAgreesWithFiniteDifferences) {
  const Manufactured flow(2, {.viscosity = 0.05, .conductivity = 0.07, .shift = 3});
  const Device& device = flow.device;
  std::mt19937 random(3);
  std::vector<double> direction(flow.solution.size());
  for (double& entry : direction) entry = std::ldexp(random(), -31) - 1;
  const auto y = device.allocate<double>(direction.size());
  const auto residual_at = [&](double distance) {
    std::vector<double> u = flow.solution;
    for (std::size_t i = 0; i < u.size(); ++i) u[i] += distance * direction[i];
    flow.residual.apply(device.upload(u), y);
    return y.download();
  };
  const std::vector<double> ahead = residual_at(1e-6), behind = residual_at(-1e-6);
  flow.residual.linearize(device.upload(flow.solution)).apply(device.upload(direction), y);
  const std::vector<double> found = y.download();
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_NEAR(found[i], (ahead[i] - behind[i]) / 2e-6, 1e-8);
}

TEST(NavierStokes, TheJacobianCompilesForCudaWithoutSpills) {
  const Device device("check");
  const Mesh mesh = Mesh::box(2, 2, 2);
  const Space space(device, mesh, number_nodes(mesh, 1), Quadrature::gauss(2), 5);
  const OperatorOptions options{.tuning = {Schedule::points}};
  const PointFunction interior{Source::from_file("apps/flow/navier_stokes.okl"), "interior"};
  const Function offset{space, device.allocate<double>(space.size())};
  const Operator jacobian = Operator(interior.with_context("Volume", Volume{}),
                                     {value(space), gradient(space), value(offset),
                                      stored(PointData(space, 10, options))},
                                     {value(space), gradient(space)}, options)
                                .linearize(device.allocate<double>(space.size()));
  try {
    const Binary binary = compile(jacobian.source(), jacobian.build_options(), "cuda:sm_90");
    EXPECT_EQ(binary.kernels.at("kiln_operator").spill_bytes, 0U);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
}

TEST(NavierStokes, AManufacturedFlowConvergesAtSecondOrder) {
  const Volume gas{.viscosity = 0.05, .conductivity = 0.07};
  const State coarse = Manufactured(6, gas).errors(), fine = Manufactured(12, gas).errors();
  // With equal orders and viscosity, theory promises the pressure one order less.
  EXPECT_GT(std::log2(coarse[0] / fine[0]), 1);
  const auto velocity = [](const State& errors) {
    return std::hypot(errors[1], errors[2], errors[3]);
  };
  EXPECT_NEAR(std::log2(velocity(coarse) / velocity(fine)), 2, 0.15);
  EXPECT_NEAR(std::log2(coarse[4] / fine[4]), 2, 0.15);
}

}  // namespace
}  // namespace kiln::test
