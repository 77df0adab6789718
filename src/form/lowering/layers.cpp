#include "form/lowering/pull_back.hpp"

namespace kiln::form {

std::vector<Scalar> in_layers(std::span<const Scalar> values, const Reference& reference,
                              Ports& ports) {
  return rewrite(values, [&](const Scalar& node) -> Scalar {
    if (node->op != Op::slot || !ports.of(node).has_basis()) return nullptr;
    const Port whole = ports.of(node);
    const std::vector<double> depths =
        whole.symbol
            ? fe::line_nodes(whole.symbol->fields[whole.key.field].order, fe::Spacing::lobatto)
            : fe::line_nodes(reference.geometry_order, fe::Spacing::equispaced);
    const bool is_gradient = whole.key.evaluation == Evaluation::gradient;
    const int components = whole.size / (is_gradient ? 3 : 1);
    const int component = node->index % components, axis = node->index / components;
    const auto in_layer = [&](int layer, int tangent = -1) {
      Port port = whole;
      port.key.layer = layer;
      port.key.evaluation = tangent < 0 ? Evaluation::value : Evaluation::gradient;
      port.size = components * (tangent < 0 ? 1 : 2);
      return ports.slot(port, std::max(tangent, 0) * components + component);
    };
    if (!is_gradient) return in_layer(0);
    const fe::Embedding& facet = reference.sides[whole.key.side].facet;
    for (int tangent = 0; tangent < 2; ++tangent) {
      if (const double sign = facet.tangents[tangent][axis]; sign != 0)
        return number(sign) * in_layer(0, tangent);
    }
    // In differences, so that a constant has no slope at all.
    Scalar inward = number(0);
    for (int layer = 1; layer < std::ssize(depths); ++layer) {
      inward = inward + number(fe::lagrange_polynomial(depths, layer, -1.0).slope) *
                            (in_layer(layer) - in_layer(0));
    }
    return number(-facet.origin[axis]) * inward;
  });
}

}  // namespace kiln::form
