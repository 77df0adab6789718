#include "model/data.hpp"

#include <cfloat>
#include <cmath>
#include <mutex>

#include "kiln/form/algebra.hpp"
#include "kiln/form/parse.hpp"

namespace kiln {

fe::Formula::Formula(double value) : text(fmt::format("{}", value)) {}

namespace model {
namespace {

bool is_in(Range range, double value) {
  return value >= (range == Range::finite ? -DBL_MAX : 0) && value <= DBL_MAX;
}

[[noreturn]] void refuse_value(const Data& data, double value, const std::string& place) {
  refuse("{} is {}{}, but it must be {}", data.origin,
         std::isnan(value) ? "NaN" : fmt::format("{:g}", value), place,
         data.range == Range::finite ? "a finite number" : "finite and not negative");
}

}  // namespace

void refuse_empty_group(std::string_view origin, std::string_view group) {
  refuse(
      "{}: the mesh names the group '{}' but puts nothing in it. Either what it holds was not "
      "meshed, or the file is MSH 2.2, which loses the groups when Mesh.SaveAll is set",
      origin, group);
}

void check_syntax(const fe::Formula& formula, const std::string& option) {
  const fe::Constant any(0);
  (void)fe::parse(formula.text, {{"x", any}, {"y", any}, {"z", any}},
                  {option, formula.start, formula.end});
}

Data::Data(const fe::Formula& formula, const std::string& option, const Mesh& mesh, Range allowed,
           const std::string& role)
    : origin(fmt::format("{}{} '{}'", role, option, formula.text)),
      range(allowed),
      value(fe::parse(formula.text, mesh, {}, {option, formula.start, formula.end})),
      number(fe::as_number(value)) {
  if (number && !is_in(range, *number)) refuse_value(*this, *number, "");
}

fe::Expr Data::coefficient() const {
  return number && *number != 0 ? fe::Constant(*number) : value;
}

void Data::check(const Mesh& mesh, const fem::Patch& patch, std::span<const fe::Point> points,
                 std::span<std::uint8_t> positive) const {
  if (number) {
    if (positive.empty() || *number <= 0) return;
    for (const std::int32_t element : patch.elements) positive[element] = 1;
    return;
  }
  struct Fault {
    std::size_t index = SIZE_MAX;
    std::size_t point = 0;
    double value = 0;
  } first;
  std::mutex mutex;
  const auto survey = [&](const fem::Sampler::Batch& batch) {
    for (std::size_t i = 0; i < batch.count; ++i) {
      for (std::size_t point = 0; point < batch.points; ++point) {
        const double found = batch(0, point, i);
        if (found > 0 && !positive.empty()) positive[patch.elements[batch.first + i]] = 1;
        if (is_in(range, found)) continue;
        const std::lock_guard lock(mutex);
        if (batch.first + i < first.index) first = {batch.first + i, point, found};
        return;
      }
    }
  };
  fem::Sampler(fem::MeshDomain::of(mesh), value.entries()).run(patch, points, survey);
  if (first.index == SIZE_MAX) return;
  refuse_value(*this, first.value,
               " at " + describe_place(mesh, patch.elements[first.index], points[first.point]));
}

std::vector<double> sample(const fe::Expr& value, const Mesh& mesh, const fem::Patch& patch,
                           std::span<const fe::Point> points) {
  return fem::Sampler(fem::MeshDomain::of(mesh), value.entries()).values(patch, points);
}

fe::Rule rule_on(const fem::Patch& patch, int degree) {
  const fe::ReferenceCell& cell = fe::reference_cell(patch.shape);
  fe::Rule rule = fe::quadrature(cell.entity(patch.dimension, patch.index).type, degree);
  if (patch.dimension == cell.dimension) return rule;
  const fe::Embedding place = cell.embedding(patch.dimension, patch.index);
  for (fe::Point& point : rule.points) point = place(point);
  return rule;
}

fe::Point centre_of(Shape shape, int dimension, int index) {
  const fe::ReferenceCell& cell = fe::reference_cell(shape);
  const std::vector<int>& vertices = cell.entity(dimension, index).vertices;
  fe::Point centre{};
  for (int axis = 0; axis < 3; ++axis) {
    for (const int vertex : vertices) centre[axis] += cell.vertices[vertex][axis];
    centre[axis] /= static_cast<double>(vertices.size());
  }
  return centre;
}

int axes_shown(const Mesh& mesh) {
  return mesh.offset() == Position{} ? mesh.space_dimension() : 3;
}

std::string describe_place(const Mesh& mesh, std::int32_t element,
                           const std::optional<fe::Point>& reference) {
  const Position position = mesh.position(
      element, reference.value_or(centre_of(mesh.shape(element), mesh.dimension(), 0)));
  std::string text;
  for (int axis = 0; axis < axes_shown(mesh); ++axis) {
    text += fmt::format("{}{:g}", axis > 0 ? ", " : "", position[axis]);
  }
  return fmt::format("({}) in element {}", text, mesh.element_tag(element));
}

}  // namespace model
}  // namespace kiln
