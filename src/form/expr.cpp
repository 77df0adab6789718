#include "form/graph.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::form {

std::string describe(const fe::Extents& shape) {
  if (shape.empty()) return "a scalar";
  if (shape.size() == 1) return fmt::format("a vector of {}", shape[0]);
  std::string text = fmt::format("a {}", shape[0]);
  for (std::size_t i = 1; i < shape.size(); ++i) text += fmt::format(" x {}", shape[i]);
  return text + (shape.size() == 2 ? " matrix" : " tensor");
}

Scope merged(const Scope& a, const Scope& b) {
  return {a.domain ? a.domain : b.domain, a.test ? a.test : b.test, a.trial ? a.trial : b.trial};
}

const Scalar& scalar_of(const fe::Expr& a, std::string_view user) {
  if (!a.shape().empty()) {
    fail(ErrorKind::invalid_argument, "{} takes a scalar, not {}", user, describe(a.shape()));
  }
  return a.entries()[0];
}

bool is_plain_zero(const fe::Expr& a) { return a.shape().empty() && is_zero(a.entries()[0]); }

}  // namespace kiln::form

namespace kiln::fe {

Expr::Expr(double value) : entries_{form::number(value)} {}

Expr::Expr(Extents shape, std::vector<form::Scalar> entries, form::Scope scope)
    : shape_(std::move(shape)), entries_(std::move(entries)), scope_(std::move(scope)) {
  require(std::ssize(entries_) == form::entry_count(shape_),
          "the shape has {} entries, but {} were given", form::entry_count(shape_),
          entries_.size());
  for (const form::Scalar& entry : entries_) {
    if (!scope_.domain && entry->placed != nullptr) scope_.domain = entry->placed->domain;
  }
}

Expr Expr::operator[](int index) const {
  if (shape_.empty() || index < 0 || index >= shape_[0]) {
    fail(ErrorKind::invalid_argument, "{} has no entry {}", form::describe(shape_), index);
  }
  const std::ptrdiff_t stride = std::ssize(entries_) / shape_[0];
  return form::tabulate({shape_.begin() + 1, shape_.end()}, scope_,
                        [&](int i) { return entries_[index * stride + i]; });
}

Expr Expr::operator()(int row, int column) const {
  if (shape_.size() < 2 || row < 0 || row >= shape_[0] || column < 0 || column >= shape_[1]) {
    fail(ErrorKind::invalid_argument, "{} has no entry ({}, {})", form::describe(shape_), row,
         column);
  }
  return (*this)[row][column];
}

Expr Expr::operator()(Side side) const { return {shape_, form::on_side(entries_, side), scope_}; }

}  // namespace kiln::fe
