#include "kiln/field.hpp"

namespace kiln {

int Field::size(int dimension) const {
  const int components = restriction ? restriction->components() : 1;
  return evaluation == Evaluation::gradient ? dimension * components : components;
}

Field value(const Space& active) {
  return {Evaluation::value, active.restriction(), active.basis(), std::nullopt};
}

Field value(const Function& fixed) {
  return {Evaluation::value, fixed.space.restriction(), fixed.space.basis(), fixed.values};
}

Field gradient(const Space& active) {
  return {Evaluation::gradient, active.restriction(), active.basis(), std::nullopt};
}

Field gradient(const Function& fixed) {
  return {Evaluation::gradient, fixed.space.restriction(), fixed.space.basis(), fixed.values};
}

Field stored(const PointData& data) {
  return {Evaluation::stored, data.restriction, std::nullopt, data.values};
}

Field weight() { return {}; }

}  // namespace kiln
