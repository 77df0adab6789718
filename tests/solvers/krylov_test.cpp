#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/cg.hpp"
#include "kiln/gmres.hpp"

namespace kiln::test {
namespace {

using Vector = std::vector<double>;
using HostMap = std::function<Vector(const Vector&)>;

constexpr int size = 40;

LinearOperator on_device(const Device& device, const HostMap& map) {
  return {device, size, [map](const Memory& x, const Memory& y) {
            Buffer<double>(y).write(map(Buffer<double>(x).download()));
          }};
}

double diagonal_entry(int i) { return 2.0 + i; }

/// A tridiagonal matrix, which is symmetric if there is no wind.
HostMap tridiagonal(double wind) {
  return [wind](const Vector& x) {
    Vector y(size);
    for (int i = 0; i < size; ++i) {
      y[i] = diagonal_entry(i) * x[i] - (i > 0 ? (1 + wind) * x[i - 1] : 0) -
             (i + 1 < size ? (1 - wind) * x[i + 1] : 0);
    }
    return y;
  };
}

/// A x = b for a known x, of which two entries are given.
struct System {
  System(const Device& device, const HostMap& map)
      : a(on_device(device, map).with_diagonal([](const Memory& result) {
          Vector diagonal(size);
          for (int i = 0; i < size; ++i) diagonal[i] = diagonal_entry(i);
          Buffer<double>(result).write(diagonal);
        })) {
    std::mt19937 random(3);
    for (double& entry : exact) entry = std::uniform_real_distribution(-1.0, 1.0)(random);
    b = device.upload(map(exact));
  }

  template <class Solver>
  SolveResult solve(const Solver& solver) const {
    Vector start(size);
    for (const std::int32_t entry : fixed) start[entry] = exact[entry];
    const Buffer<double> x = a.device().upload(start);
    const SolveResult result = solver.solve(b, x, {.rtol = 1e-12});
    EXPECT_TRUE(result.converged());
    const Vector found = x.download();
    for (int i = 0; i < size; ++i) EXPECT_NEAR(found[i], exact[i], 1e-9) << i;
    for (const std::int32_t entry : fixed) EXPECT_EQ(found[entry], exact[entry]);
    return result;
  }

  LinearOperator a;
  Vector exact = Vector(size);
  std::vector<std::int32_t> fixed{0, 17};
  Buffer<double> b;
};

/// Jacobi's preconditioner, off by another few per cent at each call, with NaN where it is unused.
HostMap unsteady_jacobi() {
  return [random = std::make_shared<std::mt19937>(5)](Vector r) {
    EXPECT_EQ(r[17], 0);
    for (int i = 0; i < size; ++i) {
      r[i] *= std::uniform_real_distribution(0.95, 1.05)(*random) / diagonal_entry(i);
    }
    r[17] = NAN;
    return r;
  };
}

class Krylov : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Krylov);

TEST_P(Krylov, GmresSolvesWithEveryPreconditionerAndRestart) {
  const System system(device(), tridiagonal(1.5));
  const auto plain = system.solve(Gmres(system.a, system.fixed, Preconditioner::none, size));
  EXPECT_LE(plain.iterations, size - 2);
  for (const int restart : {3, 30}) {
    EXPECT_GE(system.solve(Gmres(system.a, system.fixed, Preconditioner::none, restart)).iterations,
              plain.iterations);
    for (const Gmres& solver :
         {Gmres(system.a, system.fixed, Preconditioner::jacobi, restart),
          Gmres(system.a, system.fixed, on_device(device(), unsteady_jacobi()), restart)}) {
      EXPECT_LT(system.solve(solver).iterations, plain.iterations);
    }
  }
}

TEST_P(Krylov, CgTakesAnyOperatorAndPreconditioner) {
  const System system(device(), tridiagonal(0));
  const auto jacobi = system.solve(ConjugateGradient(system.a, system.fixed));
  const auto unsteady = system.solve(
      ConjugateGradient(system.a, system.fixed, on_device(device(), unsteady_jacobi())));
  EXPECT_LE(unsteady.iterations, 2 * jacobi.iterations);
}

TEST_P(Krylov, NeedsAnIterationForEachDistinctEigenvalue) {
  const System system(device(), [](Vector x) {
    for (int i = 0; i < size; ++i) x[i] *= 1 + i % 3;
    return x;
  });
  const LinearOperator identity = on_device(device(), [](const Vector& x) { return x; });
  EXPECT_EQ(system.solve(Gmres(system.a, system.fixed)).iterations, 3);
  EXPECT_EQ(system.solve(ConjugateGradient(system.a, system.fixed, identity)).iterations, 3);
}

TEST_P(Krylov, SaysWhyItStopped) {
  // For a cyclic shift and the first unit vector, only the last Krylov vector helps.
  const LinearOperator shift = on_device(device(), [](Vector x) {
    std::rotate(x.begin(), x.begin() + 1, x.end());
    return x;
  });
  const LinearOperator zero = on_device(device(), [](const Vector&) { return Vector(size); });
  Vector unit(size);
  unit[0] = 1;
  const Buffer<double> b = device().upload(unit), x = device().upload(Vector(size));
  EXPECT_EQ(Gmres(shift).solve(b, x).status, SolveStatus::stagnated);
  EXPECT_EQ(Gmres(zero).solve(b, x).status, SolveStatus::stagnated);
  EXPECT_EQ(ConjugateGradient(zero, {}, shift).solve(b, x).status,
            SolveStatus::not_positive_definite);
  EXPECT_EQ(Gmres(shift).solve(b, x, {.max_iterations = 7}).iterations, 7);
  EXPECT_EQ(Gmres(shift).solve(device().upload(Vector(size, NAN)), x).status,
            SolveStatus::not_finite);
  EXPECT_EQ(Gmres(shift, {}, Preconditioner::none, size).solve(b, x).iterations, size);

  const LinearOperator empty(device(), 0, [](const Memory&, const Memory&) {});
  EXPECT_TRUE(Gmres(empty).solve({}, {}).converged());
  EXPECT_TRUE(ConjugateGradient(empty, {}, empty).solve({}, {}).converged());
  EXPECT_TRUE(fails_with([&] { Gmres(shift, {}, empty); }, {"40 entries", "0 entries"}));
  EXPECT_TRUE(fails_with([&] { Gmres(shift, {}, Preconditioner::none, 0); }, {"restarts"}));
  EXPECT_TRUE(fails_with([&] { (void)ConjugateGradient(shift); }, {"no diagonal"}));
}

TEST_P(Krylov, SolveForDataWhoseSquaresUnderflow) {
  const System system(device(), tridiagonal(0));
  Vector load = tridiagonal(0)(Vector(size, 1e-200));
  const auto expect_solved = [&](const auto& solver) {
    const Buffer<double> x = device().upload(Vector(size));
    EXPECT_TRUE(solver.solve(device().upload(load), x).converged());
    for (const double entry : x.download()) EXPECT_NEAR(entry * 1e200, 1, 1e-8);
  };
  expect_solved(ConjugateGradient(system.a));
  expect_solved(Gmres(system.a));
}

TEST_P(Krylov, CountJoinedEntriesOnce) {
  // Each seventh entry is a copy of the one before it. The operator is twice the identity.
  std::vector<std::int64_t> labels(1000);
  Vector b(labels.size());
  double squares = 0;
  for (std::int64_t i = 0; i < std::ssize(labels); ++i) {
    labels[i] = i % 7 == 6 ? i - 1 : i;
    b[i] = static_cast<double>(labels[i] % 11);
    if (labels[i] == i) squares += b[i] * b[i];
  }
  const LinearOperator twice =
      LinearOperator(device(), b.size(), [](const Memory& x, const Memory& y) {
        Vector values = Buffer<double>(x).download();
        for (double& value : values) value *= 2;
        Buffer<double>(y).write(values);
      }).with_gather_scatter({device(), Comm(), labels});
  const auto expect_solved = [&](const auto& solver) {
    const SolveResult result = solver.solve(device().upload(b), device().upload(Vector(b.size())));
    EXPECT_NEAR(result.initial_residual, std::sqrt(squares), 1e-10);
    EXPECT_EQ(result.iterations, 1);
  };
  expect_solved(ConjugateGradient(twice, {}, Preconditioner::none));
  expect_solved(ConjugateGradient(twice, {}, twice));
  expect_solved(Gmres(twice));
}

TEST_P(Krylov, RefuseAGatherScatterOfAnotherSize) {
  const GatherScatter longer(device(), Comm(), std::vector<std::int64_t>(size + 1));
  EXPECT_TRUE(
      fails_with([&] { (void)on_device(device(), tridiagonal(0)).with_gather_scatter(longer); },
                 {"41 entries", "operator of 40"}));
}

}  // namespace
}  // namespace kiln::test
