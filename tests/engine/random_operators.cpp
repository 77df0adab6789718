#include "engine/random_operators.hpp"

#include <gtest/gtest.h>

namespace kiln::test {

void expect_near(const Vector& found, const Vector& expected, const char* what) {
  EXPECT_LT(relative_error(found, expected), 1e-12) << what;
}

namespace {

void check_diagonals(const Operator& a, const std::vector<Vector>& columns, bool has_blocks) {
  const std::size_t size = columns.size();
  Vector diagonal;
  for (std::size_t i = 0; i < size; ++i) diagonal.push_back(columns[i][i]);
  const auto found = poisoned(a.device(), size);
  a.diagonal(found);
  expect_near(found.download(), diagonal, "diagonal");
  a.add_diagonal(found);
  for (double& entry : diagonal) entry *= 2;
  expect_near(found.download(), diagonal, "added diagonal");
  if (!has_blocks) return;

  const Restriction map = a.parts().front().outputs().front().restriction.value();
  const std::size_t n = a.block_size();
  const std::size_t step = n == 1 ? 1 : map.position(0, 0, 1) - map.position(0, 0, 0);
  Vector blocks;
  for (std::size_t k = 0; k < size * n; ++k) {
    const std::size_t first = k / (n * n) * (step == 1 ? n : 1);
    blocks.push_back(columns[first + k % n * step][first + k / n % n * step]);
  }
  const auto found_blocks = poisoned(a.device(), size * n);
  a.point_block_diagonal(found_blocks);
  expect_near(found_blocks.download(), blocks, "point blocks");
}

}  // namespace

void check_assemblies(const Operator& a, bool has_blocks) {
  std::vector<Vector> columns;
  Vector whole;
  for (std::size_t j = 0; j < a.input_size(); ++j) {
    Vector unit(a.input_size());
    unit[j] = 1;
    const Vector& column = columns.emplace_back(applied(a, unit));
    whole.insert(whole.end(), column.begin(), column.end());
  }
  std::vector<std::int32_t> i(a.coo_size());
  std::vector<std::int32_t> j(i.size());
  a.coo_pattern(i, j);
  const auto on_device = poisoned(a.device(), i.size());
  a.coo_values(on_device);
  const Vector values = on_device.download();
  Vector summed(whole.size());
  for (std::size_t k = 0; k < i.size(); ++k) summed.at(j[k] * a.output_size() + i[k]) += values[k];
  expect_near(summed, whole, "COO");
  if (a.input_size() == a.output_size()) check_diagonals(a, columns, has_blocks);
}

}  // namespace kiln::test
