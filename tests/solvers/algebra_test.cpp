// Linear operators and cycles that a user puts together, against dense arithmetic.
#include "kiln/la/algebra.hpp"

#include <random>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/cg.hpp"
#include "kiln/dense_matrix.hpp"
#include "kiln/multigrid.hpp"

namespace kiln::test {
namespace {

template <class Entry>
DenseMatrix dense(int rows, int columns, const Entry& entry) {
  DenseMatrix a{{}, rows, columns};
  for (int k = 0; k < rows * columns; ++k) a.entries.push_back(entry(k / columns, k % columns));
  return a;
}

Sparse sparse(const DenseMatrix& a) {
  Sparse result{a.columns};
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < a.columns; ++j) {
      if (a(i, j) == 0) continue;
      result.columns.push_back(j);
      result.values.push_back(a(i, j));
    }
    result.starts.push_back(std::ssize(result.columns));
  }
  return result;
}

DenseMatrix second_differences(int size) {
  return dense(size, size, [](int i, int j) { return i == j ? 2 : -(std::abs(i - j) == 1); });
}

class Algebra : public DeviceTest {
 protected:
  [[nodiscard]] LinearOperator on(const DenseMatrix& a) const {
    return sparse_operator(device(), sparse(a));
  }

  DenseMatrix draw(int rows, int columns) {
    return dense(rows, columns, [&](int, int) { return static_cast<int>(random_() % 5) - 2; });
  }

  /// The map, its transpose and its diagonal. The entries are small whole numbers.
  void expect_is(const LinearOperator& map, const DenseMatrix& a, bool is_transpose = false) {
    const DenseMatrix x = draw(a.columns, 1);
    const Buffer<double> input = device().upload(x.entries), y(map.allocate_vector());
    map.apply(input, y);
    EXPECT_EQ(y.download(), (a * x).entries);
    map.apply_add(input, y);
    EXPECT_EQ(y.download(), (a * x * DenseMatrix{{2}, 1, 1}).entries);
    if (map.has_diagonal()) {
      map.diagonal(y);
      EXPECT_EQ(y.download(), dense(a.rows, 1, [&](int i, int) { return a(i, i); }).entries);
    }
    if (!is_transpose) expect_is(map.transposed(), a.transposed(), true);
  }

  /// Solves -u'' = 2 with u = 0 at both ends, whose differences are exact.
  [[nodiscard]] std::int64_t iterations(int size, const Multigrid& multigrid) const {
    const auto x = device().upload(std::vector<double>(size));
    const SolveResult result = ConjugateGradient(on(second_differences(size)), {}, multigrid)
                                   .solve(device().upload(std::vector(size, 2.0)), x);
    const std::vector<double> u = x.download();
    for (int i = 0; i < size; ++i) EXPECT_NEAR(u[i], (i + 1) * (size - i), 1e-4);
    return result.iterations;
  }

 private:
  std::mt19937 random_{7};
};
KILN_ON_EVERY_BACKEND(Algebra);

TEST_P(Algebra, AgreesWithDenseArithmetic) {
  for (const auto& [m, n] : {std::pair(1, 1), std::pair(3, 20), std::pair(17, 5)}) {
    const DenseMatrix a = draw(m, m), b = draw(m, n), c = draw(n, m), bc = b * c;
    expect_is(on(b) * on(c), bc);
    expect_is(on(a) - 3 * (on(b) * on(c)),
              dense(m, m, [&](int i, int j) { return a(i, j) - 3 * bc(i, j); }));
    expect_is(2 * on(a) + identity(on(a)),
              dense(m, m, [&](int i, int j) { return 2 * a(i, j) + (i == j); }));
    expect_is(blocks({{on(a), on(b)}, {on(c), {}}}), dense(m + n, m + n, [&, m = m](int i, int j) {
                if (i < m) return j < m ? a(i, j) : b(i, j - m);
                return j < m ? c(i - m, j) : 0;
              }));
  }
}

TEST_P(Algebra, RefusesShapesThatDoNotFit) {
  const LinearOperator wide = on(draw(2, 3)), square = on(draw(2, 2));
  EXPECT_TRUE(fails_with([&] { (void)(wide + square); }, {"cannot be added"}));
  EXPECT_TRUE(fails_with([&] { (void)(wide * square); }, {"from 3 entries", "to 2"}));
  EXPECT_TRUE(fails_with([&] { (void)blocks({{square}, {wide}}); }, {"block (1, 0)"}));
  EXPECT_TRUE(fails_with([&] { (void)blocks({{square, {}}}); }, {"column 1"}));
  EXPECT_TRUE(fails_with([&] { (void)ConjugateGradient(wide); }, {"square"}));
  EXPECT_TRUE(fails_with(
      [&] {
        (void)sparse_operator(device(), {2, {0, 1}, {2}, {1.0}});
      },
      {"column 2"}));
}

TEST_P(Algebra, MakesACycleOfTheCallersLevels) {
  for (const bool has_own_smoother : {false, true}) {
    std::vector<Multigrid::Level> levels;
    double scale = 1;
    for (int size = 255; size > 1; size /= 2, scale /= 2) {
      const LinearOperator a = scale * on(second_differences(size));
      const auto hat = [](int i, int j) {
        return std::max(1 - std::abs(i - 2 * j - 1) / 2.0, 0.0);
      };
      levels.push_back({a, {}, on(dense(size, size / 2, hat))});
      if (has_own_smoother) levels.back().smoother = 1e-3 * identity(a);
    }
    const Multigrid multigrid(levels, on({{0.5 / scale}, 1, 1}));
    EXPECT_EQ(multigrid.levels().size(), 8U);
    EXPECT_LE(iterations(255, multigrid), 15);
    EXPECT_TRUE(fails_with([&] { multigrid.update(); }, {"fe::multigrid"}));
    EXPECT_TRUE(fails_with([&] { Multigrid(levels, levels[0].a); }, {"level 6", "255"}));
  }
}

TEST_P(Algebra, AggregatesASparseMatrix) {
  AssembledProblem problem{device(), sparse(second_differences(900))};
  EXPECT_LE(iterations(900, Multigrid(problem)), 20);
  problem.near_null_space = {std::vector(900, 3.0)};
  EXPECT_LE(iterations(900, Multigrid(problem)), 20);
  problem.block_size = 7;
  EXPECT_TRUE(fails_with([&] { (void)Multigrid(problem); }, {"blocks of 7"}));
}

}  // namespace
}  // namespace kiln::test
