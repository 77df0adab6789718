#include "kiln/solvers/guesses.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "solvers/method.hpp"
#include "support/fail.hpp"

namespace kiln {

struct Guesses::State {
  LinearOperator a;
  la::Unknowns unknowns;
  Eigen::MatrixXd products;
  std::vector<Memory> changes;
  Memory start = a.allocate_vector(), image = a.allocate_vector();
  bool has_start = false;
};

Guesses::Guesses(const LinearOperator& a, std::span<const std::int32_t> fixed, int count) {
  require(count >= 0 && count <= 64, "guesses come from 0 to 64 changes, not {}", count);
  require(a.size() == a.input_size() && a.precision() == Precision::fp64,
          "guesses need a square operator in FP64");
  state_ = std::make_shared<State>(State{a, {a, fixed}, Eigen::MatrixXd::Zero(count, count)});
  for (int k = 0; k < count; ++k) state_->changes.emplace_back(a.allocate_vector()).zero();
}

void Guesses::improve(const Memory& b, const Memory& x) const {
  State& own = *state_;
  solvers::check_vector("the right-hand side", b, own.a);
  solvers::check_vector("the solution", x, own.a);
  own.has_start = true;
  if (own.changes.empty()) return;
  own.start.copy_from(x);
  own.a.apply(x, own.image);
  own.unknowns.combine(1, b, -1, own.image, own.image);
  std::vector<double> factors = own.unknowns.dots(own.image, own.changes);

  // The changes of a smooth sequence are nearly parallel, and those not yet seen are zero.
  Eigen::MatrixXd products = own.products;
  const auto energies = own.products.diagonal().array();
  products.diagonal() = (energies > 0).select(energies * (1 + 1e-12), 1);
  Eigen::Map<Eigen::VectorXd> mix(factors.data(), products.rows());
  const Eigen::LLT<Eigen::MatrixXd> cholesky(products);
  if (cholesky.info() != Eigen::Success) return;
  cholesky.solveInPlace(mix);
  own.unknowns.add(factors, own.changes, x);
}

void Guesses::remember(const Memory& x) const {
  State& own = *state_;
  solvers::check_vector("the solution", x, own.a);
  require(std::exchange(own.has_start, false), "a solution is remembered once, after `improve`");
  if (own.changes.empty()) return;
  std::rotate(own.changes.begin(), own.changes.end() - 1, own.changes.end());
  own.unknowns.combine(1, x, -1, own.start, own.changes[0]);
  own.a.apply(own.changes[0], own.image);
  const std::vector<double> newest = own.unknowns.dots(own.image, own.changes);
  const Eigen::Index older = own.products.rows() - 1;
  own.products.bottomRightCorner(older, older) = own.products.topLeftCorner(older, older).eval();
  for (Eigen::Index k = 0; k <= older; ++k) own.products(0, k) = own.products(k, 0) = newest[k];
}

std::vector<Memory> Guesses::changes() const { return state_->changes; }

std::span<double> Guesses::products() const {
  return {state_->products.data(), static_cast<std::size_t>(state_->products.size())};
}

}  // namespace kiln
