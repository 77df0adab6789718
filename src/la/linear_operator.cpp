#include "kiln/linear_operator.hpp"

#include "engine/reals.hpp"
#include "kiln/vectors.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

GatherScatter joined_input(const Operator& a) {
  for (const Operator& part : a.parts()) {
    for (const Field& field : part.inputs()) {
      if (field.is_active() && field.restriction->gather_scatter()) {
        return field.restriction->gather_scatter();
      }
    }
  }
  return {};
}

/// A function that is cheap to copy, however many operators it is made of.
template <class Function>
Function shared(Function function) {
  if (!function) return {};
  return [held = std::make_shared<Function>(std::move(function))](const auto&... vectors) {
    (*held)(vectors...);
  };
}

void check_joins(const GatherScatter& joined, std::size_t size) {
  require(!joined || joined.size() == size,
          "a gather-scatter of {} entries cannot join the vectors of an operator of {}",
          joined.size(), size);
}

}  // namespace

/// For `apply_add`, made at its first use.
struct LinearOperator::Scratch {
  detail::Turns turns;
  Memory image;
  std::optional<VectorKernels> vectors;
};

LinearOperator::LinearOperator(const Operator& a)
    : device_(a.device()),
      output_size_(a.output_size()),
      input_size_(a.input_size()),
      precision_(a.options().precision),
      apply_([a](const Memory& x, const Memory& y) { a.apply(x, y); }),
      apply_add_([a](const Memory& x, const Memory& y) { a.apply_add(x, y); }),
      output_joined_(a.gather_scatter()),
      input_joined_(joined_input(a)),
      single_(a) {
  if (input_size_ == output_size_) diagonal_ = [a](const Memory& result) { a.diagonal(result); };
}

LinearOperator::LinearOperator(Device device, std::size_t size, Apply apply, Precision precision)
    : LinearOperator(std::move(device), size, size, std::move(apply), precision) {}

LinearOperator::LinearOperator(Device device, std::size_t output_size, std::size_t input_size,
                               Apply apply, Precision precision)
    : device_(std::move(device)),
      output_size_(output_size),
      input_size_(input_size),
      precision_(precision),
      apply_(shared(std::move(apply))),
      scratch_(std::make_shared<Scratch>()) {
  require(static_cast<bool>(apply_), "a linear operator needs a function that applies it");
}

LinearOperator LinearOperator::with_diagonal(Diagonal diagonal) const {
  LinearOperator result = *this;
  result.diagonal_ = shared(std::move(diagonal));
  return result;
}

LinearOperator LinearOperator::with_apply_add(Apply apply_add) const {
  require(static_cast<bool>(apply_add), "with_apply_add needs a function");
  LinearOperator result = *this;
  result.apply_add_ = shared(std::move(apply_add));
  return result;
}

LinearOperator LinearOperator::with_transpose(const LinearOperator& transpose) const {
  require(transpose.input_size_ == output_size_ && transpose.output_size_ == input_size_,
          "a map from {} entries to {} is not the transpose of one from {} to {}",
          transpose.input_size_, transpose.output_size_, input_size_, output_size_);
  require(transpose.precision_ == precision_ && transpose.device_ == device_,
          "an operator and its transpose have one precision and one device");
  LinearOperator result = *this;
  result.transpose_ = std::make_shared<LinearOperator>(transpose);
  return result;
}

LinearOperator LinearOperator::with_gather_scatter(GatherScatter joined) const {
  GatherScatter input = joined;
  return with_gather_scatter(std::move(joined), std::move(input));
}

LinearOperator LinearOperator::with_gather_scatter(GatherScatter output,
                                                   GatherScatter input) const {
  check_joins(output, output_size_);
  check_joins(input, input_size_);
  LinearOperator result = *this;
  result.output_joined_ = std::move(output);
  result.input_joined_ = std::move(input);
  return result;
}

Memory LinearOperator::allocate_vector() const {
  return engine::allocate_reals(device_, output_size_, precision_);
}

Memory LinearOperator::allocate_input() const {
  return engine::allocate_reals(device_, input_size_, precision_);
}

void LinearOperator::check_vectors(const Memory& x, const Memory& y) const {
  const ElementType type = engine::type_of(precision_);
  engine::check_vector("the operator's input vector", x, input_size_, type, device_);
  engine::check_vector("the operator's output vector", y, output_size_, type, device_);
  require(!x.overlaps(y), "the output of a linear operator overlaps its input");
}

void LinearOperator::apply(const Memory& x, const Memory& y) const {
  check_vectors(x, y);
  apply_(x, y);
}

void LinearOperator::apply_add(const Memory& x, const Memory& y) const {
  check_vectors(x, y);
  if (apply_add_) return apply_add_(x, y);
  const auto turn = scratch_->turns.take(device_);
  if (!scratch_->vectors) {
    scratch_->image = allocate_vector();
    scratch_->vectors.emplace(device_);
  }
  apply_(x, scratch_->image);
  if (output_size_ > 0) scratch_->vectors->axpy(1, scratch_->image, y);
}

void LinearOperator::diagonal(const Memory& result) const {
  require(has_diagonal(),
          "this linear operator has no diagonal; give it one with with_diagonal, or choose a "
          "preconditioner that needs none");
  engine::check_vector("the diagonal", result, output_size_, engine::type_of(precision_), device_);
  diagonal_(result);
}

LinearOperator LinearOperator::transposed() const {
  require(has_transpose(),
          "this linear operator has no transpose; give it one with with_transpose");
  LinearOperator result = transpose_->with_gather_scatter(input_joined_, output_joined_);
  if (!result.diagonal_) result.diagonal_ = diagonal_;
  return result.with_transpose(*this);
}

}  // namespace kiln
