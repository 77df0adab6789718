#include "solve/data.hpp"

#include <cmath>
#include <limits>

#include "embedded/apps.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

constexpr double greatest = std::numeric_limits<double>::max();

double least_of(Range range) { return range == Range::finite ? -greatest : 0.0; }

bool is_in(Range range, double value) { return value >= least_of(range) && value <= greatest; }

[[noreturn]] void refuse_value(const Expression& expression, Range range, double value,
                               const std::string& place) {
  refuse("{} is {}{}, but it must be {}", expression.origin,
         std::isnan(value) ? "NaN" : fmt::format("{:g}", value), place,
         range == Range::finite ? "a finite number" : "finite and not negative");
}

std::vector<double> evaluate(const Device& device, const Expression& expression,
                             const std::vector<Position>& positions) {
  const std::size_t count = positions.size();
  if (expression.number) return std::vector(count, *expression.number);
  const Buffer<double> values = device.allocate<double>(count);
  const Kernel kernel = device.build(Source{"evaluate.okl", embedded::evaluate_okl}, "evaluate",
                                     {.defines = {{"EXPRESSION", expression.code}}});
  kernel(static_cast<int>(count), Buffer<double>(device.upload(positions)), values);
  return values.download();
}

double evaluate_constant(const Device& device, const Expression& expression, Range range) {
  const double value = evaluate(device, expression, {Position{}})[0];
  if (!is_in(range, value)) refuse_value(expression, range, value, "");
  return value;
}

/// For each element of `geometry`: at how many points the value is out of range, and positive.
std::vector<double> survey(const Expression& expression, Range range, const Function& geometry,
                           int dimension) {
  // Testing against the one basis function of order 0 sums over an element's points.
  const Space& space = geometry.space;
  const Basis constant(space.basis().dimension(), 0, space.basis().rule());
  const Space sums(
      Restriction::element_local(space.device(), constant, space.restriction().element_count(), 2),
      constant);
  const PointFunction function{{"survey.okl", embedded::survey_okl},
                               "survey",
                               {.defines = {{"EXPRESSION", expression.code},
                                            {"DIMENSION", dimension},
                                            {"LEAST", least_of(range)},
                                            {"GREATEST", greatest}}}};
  const Buffer<double> counts = space.device().allocate<double>(sums.size());
  Operator(function, {value(geometry)}, {value(sums)}).apply({}, counts);
  return counts.download();
}

}  // namespace

DataChecker::DataChecker(Mesh mesh, Function geometry)
    : mesh_(std::move(mesh)), geometry_(std::move(geometry)) {}

CheckedData DataChecker::on_elements(const Expression& expression, Range range) const {
  return check(expression, range, geometry_, {});
}

CheckedData DataChecker::on_faces(const Expression& expression, std::span<const Face> faces) const {
  return check(expression, Range::finite, geometry_.on_faces(faces), faces);
}

std::vector<double> DataChecker::values_on_faces(const Expression& expression,
                                                 std::span<const Face> faces,
                                                 std::span<const double> points) const {
  return values_on(expression, Range::finite, faces, points);
}

CheckedData DataChecker::check(const Expression& expression, Range range, const Function& geometry,
                               std::span<const Face> faces) const {
  const std::size_t count = geometry.space.restriction().element_count();
  if (!expression.depends_on_position) {
    const double constant = evaluate_constant(geometry.space.device(), expression, range);
    return {constant, std::vector(count, constant > 0)};
  }
  const std::vector<double> counts = survey(expression, range, geometry, mesh_.dimension());
  std::vector<bool> positive(count);
  for (std::size_t i = 0; i < count; ++i) {
    positive[i] = counts[2 * i + 1] > 0.5;
    if (counts[2 * i] < 0.5) continue;
    const Face culprit = faces.empty() ? Face{static_cast<std::int32_t>(i), -1} : faces[i];
    (void)values_on(expression, range, {&culprit, 1}, geometry.space.basis().rule().points);
    // The host's positions differ from the device's by rounding, and missed the fault.
    refuse("{} is negative or not finite near {}", expression.origin,
           describe_place(mesh_, culprit.element, mesh_.position(culprit.element, {})));
  }
  return {expression.code, std::move(positive)};
}

std::vector<double> DataChecker::values_on(const Expression& expression, Range range,
                                           std::span<const Face> faces,
                                           std::span<const double> points) const {
  std::vector<Position> positions;
  for (const auto [element, local] : faces) {
    std::array<std::span<const double>, 3> grid{points, points, points};
    static constexpr std::array ends{-1.0, 1.0};
    if (mesh_.dimension() == 2) grid[2] = std::span(ends).first(1);
    if (local >= 0) grid[local / 2] = std::span(ends).subspan(local % 2, 1);
    for (const double t : grid[2]) {
      for (const double s : grid[1]) {
        for (const double r : grid[0]) positions.push_back(mesh_.position(element, {r, s, t}));
      }
    }
  }
  std::vector<double> values = evaluate(geometry_.space.device(), expression, positions);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_in(range, values[i])) continue;
    const std::int32_t element = faces[i / (values.size() / faces.size())].element;
    refuse_value(expression, range, values[i],
                 " at " + describe_place(mesh_, element, positions[i]));
  }
  return values;
}

std::string describe_place(const Mesh& mesh, std::int32_t element, const Position& position) {
  return fmt::format("({:g}, {:g}{}) in element {}", position[0], position[1],
                     mesh.dimension() == 3 ? fmt::format(", {:g}", position[2]) : "",
                     mesh.element_tag(element));
}

}  // namespace kiln::solve
