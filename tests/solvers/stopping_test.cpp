// What `converged` means, on a chain of conductances whose solution is known.
#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "common/devices.hpp"
#include "kiln/cg.hpp"
#include "kiln/gmres.hpp"

namespace kiln::test {
namespace {

using Values = std::vector<double>;

/// Node 0 is fixed at `offset`, and the last node is tied to `offset` + 1 by `film`.
struct Chain {
  Values links;
  double film = 1, offset = 0;

  [[nodiscard]] LinearOperator on(const Device& device) const {
    const auto apply = [*this](const Memory& from, const Memory& to) {
      const Values x = Buffer<double>(from).download();
      Values y(x.size());
      for (std::size_t i = 0; i < links.size(); ++i) {
        y[i + 1] = links[i] * (x[i + 1] - x[i]);
        y[i] -= y[i + 1];
      }
      y.back() += film * x.back();
      Buffer<double>(to).write(y);
    };
    return LinearOperator(device, links.size() + 1, apply).with_diagonal([*this](const Memory& to) {
      Buffer<double>(to).write(diagonal());
    });
  }

  [[nodiscard]] Values diagonal() const {
    Values sums = links;
    sums.push_back(film);
    std::adjacent_difference(sums.begin(), sums.end(), sums.begin(), std::plus());
    return sums;
  }

  [[nodiscard]] LinearOperator jacobi(const Device& device) const {
    return {device, links.size() + 1, [sizes = diagonal()](const Memory& from, const Memory& to) {
              Values x = Buffer<double>(from).download();
              std::ranges::transform(x, sizes, x.begin(), std::divides());
              Buffer<double>(to).write(x);
            }};
  }

  /// The greatest error, or NaN if the solver says that it failed.
  template <class Solver>
  [[nodiscard]] double error(const Device& device, const Solver& solver,
                             double rtol = 1e-10) const {
    Values b(links.size() + 1), x(b.size());
    b.back() = film * (offset + 1);
    x[0] = offset;
    const Buffer<double> solution = device.upload(x);
    const SolveResult result = solver.solve(device.upload(b), solution, {rtol, 1000});
    EXPECT_EQ(static_cast<bool>(result), result.converged());
    if (!result) return NAN;
    x = solution.download();
    double whole = 1 / film, part = 0, worst = 0;
    for (const double link : links) whole += 1 / link;
    for (std::size_t i = 0; i < links.size(); ++i) {
      part += 1 / links[i];
      worst = std::max(worst, std::abs(x[i + 1] - offset - part / whole));
    }
    return worst;
  }
};

Chain chain_of(std::initializer_list<double> layers, double film, double offset) {
  Chain chain{{}, film, offset};
  for (const double k : layers) {
    for (int i = 0; i < 8; ++i) chain.links.push_back(k * (1 + 0.1 * i));
  }
  return chain;
}

const std::vector<std::int32_t> first{0};

class Stopping : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Stopping);

TEST_P(Stopping, IgnoresTheScaleOfRows) {
  for (const Chain& chain : {chain_of({1, 1, 1}, 1e15, 300), chain_of({1e12, 1, 1}, 1, 1),
                             chain_of({1e12, 1, 1e12, 1}, 1e8, -300)}) {
    const LinearOperator a = chain.on(device());
    EXPECT_LT(chain.error(device(), ConjugateGradient(a, first)), 1e-5);
    // These may give up, which is a NaN.
    for (const double error :
         {chain.error(device(), ConjugateGradient(a, first, Preconditioner::none)),
          chain.error(device(), ConjugateGradient(a, first, chain.jacobi(device()))),
          chain.error(device(), Gmres(a, first, Preconditioner::jacobi, 50)),
          chain.error(device(), Gmres(a, first))}) {
      EXPECT_FALSE(error > 1e-5) << error;
    }
  }
  const Chain stiff = chain_of({1, 1, 1}, 1e15, 300);
  EXPECT_LT(stiff.error(device(), Gmres(stiff.on(device()), first, Preconditioner::jacobi)), 1e-5);
}

TEST_P(Stopping, IgnoresAnOffset) {
  const Chain chain = chain_of({1, 2, 3}, 1, 1e6);
  const LinearOperator a = chain.on(device());
  EXPECT_LT(chain.error(device(), ConjugateGradient(a, first), 1e-3), 1e-2);
  EXPECT_LT(chain.error(device(), Gmres(a, first, Preconditioner::jacobi, 15), 1e-3), 3e-2);
}

TEST_P(Stopping, EndsSoonWhereTheSolutionIsZeroOrTheResidualBelowAtol) {
  const Chain chain = chain_of({1, 2, 3}, 1, 0);
  const ConjugateGradient solver(chain.on(device()));
  const Buffer<double> zero = device().upload(Values(25)), x = device().upload(Values(25, 1));
  const SolveResult early = solver.solve(zero, x, {.atol = 0.5});
  EXPECT_TRUE(early.converged());
  EXPECT_LT(early.iterations, 10);
  EXPECT_TRUE(solver.solve(zero, x, {.max_iterations = 100}).converged());
  for (const double entry : x.download()) EXPECT_NEAR(entry, 0, 1e-10);
}

TEST_P(Stopping, ThreadsThatShareASolverTakeTurns) {
  const Chain chain = chain_of({1, 2, 3}, 1, 0);
  const LinearOperator a = chain.on(device());
  const auto share = [&](const auto& solver) {
    std::vector<std::future<double>> errors;
    for (const double offset : {0, 1, 2, 3}) {
      errors.push_back(std::async(std::launch::async, [&, offset] {
        return Chain{chain.links, chain.film, offset}.error(device(), solver);
      }));
    }
    for (std::future<double>& error : errors) EXPECT_LT(error.get(), 1e-8);
  };
  share(ConjugateGradient(a, first));
  share(Gmres(a, first, chain.jacobi(device())));
}

}  // namespace
}  // namespace kiln::test
