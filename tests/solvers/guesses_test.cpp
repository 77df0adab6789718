#include "kiln/solvers/guesses.hpp"

#include <cmath>

#include "common/devices.hpp"
#include "kiln/la/algebra.hpp"

namespace kiln::test {
namespace {

constexpr int nodes = 30;

LinearOperator second_differences(const Device& device) {
  Sparse matrix{nodes};
  for (int i = 0; i < nodes; ++i) {
    for (int j = std::max(i - 1, 0); j < std::min(i + 2, nodes); ++j) {
      matrix.columns.push_back(j);
      matrix.values.push_back(i == j ? 2 : -1);
    }
    matrix.starts.push_back(std::ssize(matrix.columns));
  }
  return sparse_operator(device, matrix);
}

/// A curve in a space of three dimensions, on a large offset.
std::vector<double> solution_at(double t) {
  std::vector<double> x(nodes);
  for (int i = 0; i < nodes; ++i) x[i] = 1e3 + std::sin(i + t) + t * t * std::sqrt(i);
  return x;
}

/// The largest error of the guess at the sixth step, where the first entry is given.
double error_of_guess(const Device& device, int count) {
  const LinearOperator a = second_differences(device);
  const Guesses guesses(a, std::vector<std::int32_t>{0}, count);
  const Buffer<double> x = device.upload(solution_at(0)), b = device.allocate<double>(nodes);
  double error = 0;
  for (int step = 1; step <= 6; ++step) {
    const std::vector<double> exact = solution_at(0.3 * step);
    a.apply(device.upload(exact), b);
    x.slice(0, 1).write({exact.data(), 1});
    guesses.improve(b, x);
    const std::vector<double> guess = x.download();
    EXPECT_EQ(guess[0], exact[0]);
    error = 0;
    for (int i = 0; i < nodes; ++i) error = std::max(error, std::abs(guess[i] - exact[i]));
    x.write(exact);
    guesses.remember(x);
  }
  return error;
}

class GuessesTest : public DeviceTest {};

TEST_P(GuessesTest, AreExactOnceTheChangesSpanTheSequence) {
  EXPECT_GT(error_of_guess(device(), 0), 1);
  EXPECT_GT(error_of_guess(device(), 2), 1e-3);
  EXPECT_LT(error_of_guess(device(), 3), 1e-7);
  EXPECT_LT(error_of_guess(device(), 8), 1e-7);
}

KILN_ON_EVERY_BACKEND(GuessesTest);

}  // namespace
}  // namespace kiln::test
