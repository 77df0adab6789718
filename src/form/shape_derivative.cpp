#include "form/shape_derivative.hpp"

#include "form/graph.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::form {
namespace {

using fe::Expr;

class Motion {
 public:
  explicit Motion(const Expr& velocity) : velocity_(velocity), slope_(grad(velocity)) {
    const Expr across = fe::identity(velocity.shape()[0]) - grad(geometric(Geometric::coordinates));
    covariant_ = across * slope_ - transpose(slope_);
  }

  [[nodiscard]] Scalar change_of(const Leaf& value) const {
    Leaf plain = value;
    plain.axes.clear();
    plain.side.reset();
    Expr now({}, {leaf(plain)}, velocity_.scope());
    Expr change = change_of_value(plain);
    for (const int axis : value.axes) {
      change = Dx(change, axis) + dot(covariant_[axis], grad(now));
      now = Dx(now, axis);
    }
    return (value.side ? change(*value.side) : change).entries()[0];
  }

 private:
  [[nodiscard]] Expr geometric(Geometric quantity) const {
    return expr_of(quantity, velocity_.scope().domain);
  }

  [[nodiscard]] Expr change_of_value(const Leaf& value) const {
    if (value.symbol) {
      if (value.symbol->fields.empty()) return 0;
      const auto [field, entry] = field_entry(*value.symbol, value.entry);
      const Expr u = split(expr_of(value.symbol))[field];
      switch (value.symbol->fields[field].family) {
        case fe::Family::nedelec:
          return dot(covariant_[entry], u);
        case fe::Family::raviart_thomas:
          return dot(slope_[entry], u) - tr(slope_) * u[entry];
        default:
          return 0;
      }
    }
    const Expr n = geometric(value.quantity);
    switch (value.quantity) {
      case Geometric::coordinates:
        return velocity_[value.entry];
      case Geometric::cell_normal:
        return -dot(n, slope_)[value.entry];
      case Geometric::facet_normal:
        return (covariant_ * n - dot(n, covariant_ * n) * n)[value.entry];
      default:
        fail(ErrorKind::invalid_argument, "Kiln has no derivative of {} by the coordinates",
             value.description());
    }
  }

  Expr velocity_;
  Expr slope_;
  Expr covariant_;  ///< Turns a gradient into its change.
};

}  // namespace

Expr shape_derivative(const Expr& value, const Expr& velocity) {
  const Motion motion(velocity);
  const auto change = [&](const Scalar& node) {
    return node->leaf ? motion.change_of(*node->leaf) : nullptr;
  };
  return {value.shape(), tangents(Graph(value.entries()), change),
          merged(value.scope(), velocity.scope())};
}

Expr stretch(fe::Measure::Kind kind, const Expr& velocity) {
  if (kind == fe::Measure::Kind::cells) return div(velocity);
  const Expr n = expr_of(Geometric::facet_normal, velocity.scope().domain);
  const Expr rate = div(velocity) - dot(n, grad(velocity) * n);
  return kind == fe::Measure::Kind::boundary ? rate : rate(fe::Side::plus);
}

}  // namespace kiln::form
