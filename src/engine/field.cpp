#include "kiln/field.hpp"

namespace kiln {
namespace {

Field field(Evaluation evaluation, const Space& space, std::optional<Memory> values = {}) {
  return {evaluation, space.restriction(), space.basis(), std::move(values)};
}

}  // namespace

int Field::size() const {
  const int components = restriction ? restriction->components() : 1;
  const bool has_basis =
      basis && evaluation != Evaluation::stored && evaluation != Evaluation::weight;
  return has_basis ? basis->quantities(evaluation) * components : components;
}

Field value(const Space& active) { return field(Evaluation::value, active); }
Field value(const Function& fixed) { return field(Evaluation::value, fixed.space, fixed.values); }

Field gradient(const Space& active) { return field(Evaluation::gradient, active); }
Field gradient(const Function& fixed) {
  return field(Evaluation::gradient, fixed.space, fixed.values);
}

Field divergence(const Space& active) { return field(Evaluation::divergence, active); }
Field divergence(const Function& fixed) {
  return field(Evaluation::divergence, fixed.space, fixed.values);
}

Field curl(const Space& active) { return field(Evaluation::curl, active); }
Field curl(const Function& fixed) { return field(Evaluation::curl, fixed.space, fixed.values); }

Field stored(const Restriction& active) { return {Evaluation::stored, active}; }

Field stored(const PointData& data) {
  return {Evaluation::stored, data.restriction, std::nullopt, data.values};
}

Field weight() { return {}; }
Field weight(const Basis& basis) { return {Evaluation::weight, std::nullopt, basis}; }

}  // namespace kiln
