#include "engine/reference.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

namespace kiln::test {
namespace {

/// Calls `visit(entry of the point function's argument, position in the vector, coefficient)` for
/// every term that links a field's vector to one point.
template <class Visit>
void for_each_term(const Field& field, int element, int point, Visit visit) {
  const Restriction& restriction = field.restriction.value();
  const int components = restriction.components();
  if (field.evaluation == Evaluation::stored) {
    const int node = restriction.nodes_per_element() == 1 ? 0 : point;
    for (int c = 0; c < components; ++c) visit(c, restriction.position(element, node, c), 1.0);
    return;
  }
  const Basis& basis = field.basis.value();
  if (!basis.is_tensor()) {
    const Vector matrix = basis.matrix(field.evaluation);
    const int nodes = basis.nodes_per_element();
    for (int k = 0; k < field.size() * nodes; ++k) {
      const int entry = k / nodes;
      visit(entry, restriction.position(element, k % nodes, entry % components),
            matrix[(entry / components * basis.points_per_element() + point) * nodes + k % nodes]);
    }
    return;
  }
  const int n = basis.order() + 1;
  const int q = basis.rule().size();
  const Vector values = basis.interpolation();
  const Vector slopes = basis.derivative();
  const bool is_gradient = field.evaluation == Evaluation::gradient;
  for (int node = 0; node < basis.nodes_per_element(); ++node) {
    for (int d = 0; d < (is_gradient ? basis.dimension() : 1); ++d) {
      double coefficient = 1;
      for (int axis = 0, i = node, p = point; axis < basis.dimension(); ++axis, i /= n, p /= q) {
        coefficient *= (is_gradient && axis == d ? slopes : values)[p % q * n + i % n];
      }
      for (int c = 0; c < components; ++c) {
        visit(d * components + c, restriction.position(element, node, c), coefficient);
      }
    }
  }
}

}  // namespace

Vector random_vector(std::size_t size, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Vector values(size);
  for (double& value : values) value = uniform(engine);
  return values;
}

Vector applied(const Operator& a, const Vector& x) {
  const auto y = poisoned(a.device(), a.output_size());
  a.apply(a.device().upload(x), y);
  return y.download();
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double relative_error(const Vector& a, const Vector& b) {
  double sum = a.size() == b.size() ? 0 : NAN;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) sum += std::pow(a[i] - b[i], 2);
  return std::isfinite(sum) ? std::sqrt(sum / dot(b, b)) : std::numeric_limits<double>::infinity();
}

Buffer<double> poisoned(const Device& device, std::size_t size) {
  return device.upload(Vector(size, NAN));
}

Mesh bent_box(int dimension) {
  return (dimension == 2 ? Mesh::box(3, 2) : Mesh::box(3, 2, 3)).quadratic().moved([=](Position p) {
    double bump = 0.04;
    for (int d = 0; d < dimension; ++d) bump *= std::sin(std::numbers::pi * p[d]);
    for (int d = 0; d < dimension; ++d) p[d] += (d - 0.7) * bump;
    return p;
  });
}

Vector apply_by_definition(const HostPointFunction& function, const std::vector<Field>& inputs,
                           const std::vector<Field>& outputs, const Vector& x) {
  const Basis& basis = outputs.front().basis.value();
  const Restriction& restriction = outputs.front().restriction.value();
  std::vector<Vector> sources;
  sources.reserve(inputs.size());
  for (const Field& field : inputs) {
    sources.push_back(field.values ? Buffer<double>(*field.values).download() : x);
  }
  Vector y(restriction.size());
  for (int element = 0; element < restriction.element_count(); ++element) {
    for (int point = 0; point < basis.points_per_element(); ++point) {
      std::vector<Vector> in;
      for (const Field& field : inputs) {
        const Vector& source = sources[in.size()];
        Vector& numbers = in.emplace_back(field.size());
        if (field.evaluation != Evaluation::weight) {
          for_each_term(field, element, point,
                        [&](int i, std::size_t at, double c) { numbers[i] += c * source[at]; });
          continue;
        }
        numbers[0] = basis.is_tensor() ? 1 : basis.weights()[point];
        for (int d = 0, p = point; d < basis.dimension() && basis.is_tensor(); ++d) {
          numbers[0] *= basis.rule().weights[p % basis.rule().size()];
          p /= basis.rule().size();
        }
      }
      std::vector<Vector> out;
      out.reserve(outputs.size());
      for (const Field& field : outputs) out.emplace_back(field.size());
      function(in, out);
      for (std::size_t k = 0; k < outputs.size(); ++k) {
        for_each_term(outputs[k], element, point,
                      [&](int i, std::size_t at, double c) { y[at] += c * out[k][i]; });
      }
    }
  }
  return y;
}

}  // namespace kiln::test
