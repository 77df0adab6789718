#include "kiln/linear_operator.hpp"

#include "engine/restriction_state.hpp"
#include "solvers/method.hpp"
#include "support/fail.hpp"

namespace kiln {

LinearOperator::LinearOperator(const Operator& a)
    : device_(a.device()),
      size_(a.input_size()),
      precision_(a.options().precision),
      apply_([a](const Memory& x, const Memory& y) { a.apply(x, y); }),
      diagonal_([a](const Memory& result) { a.diagonal(result); }),
      joined_(a.gather_scatter()),
      single_(a) {
  require(a.input_size() == a.output_size(),
          "a solver needs a square operator, but this one maps {} entries to {}", a.input_size(),
          a.output_size());
}

LinearOperator::LinearOperator(Device device, std::size_t size, Apply apply, Precision precision)
    : device_(std::move(device)), size_(size), precision_(precision), apply_(std::move(apply)) {
  require(static_cast<bool>(apply_), "a linear operator needs a function that applies it");
}

LinearOperator LinearOperator::with_diagonal(Diagonal diagonal) const {
  LinearOperator result = *this;
  result.diagonal_ = std::move(diagonal);
  return result;
}

LinearOperator LinearOperator::with_gather_scatter(GatherScatter joined) const {
  require(!joined || joined.size() == size_,
          "a gather-scatter of {} entries cannot join the vectors of an operator of {}",
          joined.size(), size_);
  LinearOperator result = *this;
  result.joined_ = std::move(joined);
  return result;
}

Memory LinearOperator::allocate_vector() const {
  return engine::allocate_reals(device_, size_, precision_);
}

void LinearOperator::apply(const Memory& x, const Memory& y) const {
  solvers::check_vector("the operator's input vector", x, *this);
  solvers::check_vector("the operator's output vector", y, *this);
  require(!x.overlaps(y), "the output of a linear operator overlaps its input");
  apply_(x, y);
}

void LinearOperator::diagonal(const Memory& result) const {
  require(has_diagonal(),
          "this linear operator has no diagonal; give it one with with_diagonal, or choose a "
          "preconditioner that needs none");
  solvers::check_vector("the diagonal", result, *this);
  diagonal_(result);
}

}  // namespace kiln
