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

/// For each element of `geometry`: at how many points the value is out of range, and positive.
std::vector<double> survey(const Expression& expression, Range range, const Function& geometry,
                           const Mesh& mesh) {
  const std::string place = mesh.dimension() == 3 ? "position[0], position[1], position[2]"
                                                  : mesh.plane().code("position[0]", "position[1]");
  // Testing against the one basis function of order 0 sums over an element's points.
  const Space& space = geometry.space;
  const Space sums = element_constants(space, 2);
  const PointFunction function{{"survey.okl", embedded::survey_okl},
                               "survey",
                               {.defines = {{"EXPRESSION", expression.code},
                                            {"PLACE", place},
                                            {"LEAST", least_of(range)},
                                            {"GREATEST", greatest}}}};
  const Buffer<double> counts = space.device().allocate<double>(sums.size());
  Operator(function, {value(geometry)}, {value(sums)}).apply({}, counts);
  return counts.download();
}

}  // namespace

DataChecker::DataChecker(Mesh mesh, Function geometry)
    : mesh_(std::move(mesh)), geometry_(std::move(geometry)) {}

std::vector<double> DataChecker::at(const Expression& expression,
                                    const std::vector<Position>& positions) const {
  const std::size_t count = positions.size();
  if (expression.number || count == 0) return std::vector(count, expression.number.value_or(0));
  const Device& device = geometry_.space.device();
  const Buffer<double> values = device.allocate<double>(count);
  const Kernel kernel = device.build(Source{"evaluate.okl", embedded::evaluate_okl}, "evaluate",
                                     {.defines = {{"EXPRESSION", expression.code}}});
  kernel(static_cast<int>(count), Buffer<double>(device.upload(positions)), values);
  return values.download();
}

double DataChecker::constant(const Expression& expression, Range range) const {
  const double value = at(expression, {Position{}})[0];
  if (!is_in(range, value)) refuse_value(expression, range, value, "");
  return value;
}

CheckedData DataChecker::on_elements(const Expression& expression, Range range) const {
  return check(expression, range, geometry_, {});
}

CheckedData DataChecker::on_elements(const Expression& expression, Range range,
                                     std::span<const std::int32_t> elements) const {
  const std::size_t stride = mesh_.nodes_per_element();
  std::vector<std::int32_t> indices;
  std::vector<Face> wholes;
  for (const std::int32_t element : elements) {
    const auto nodes = mesh_.element_nodes().subspan(element * stride, stride);
    indices.insert(indices.end(), nodes.begin(), nodes.end());
    wholes.push_back({element, -1});
  }
  const Basis& basis = geometry_.space.basis();
  const Restriction restriction =
      Restriction::indexed(geometry_.space.device(), basis, indices, mesh_.node_count(),
                           mesh_.dimension(), ComponentOrder::interleaved);
  return check(expression, range, {Space(restriction, basis), geometry_.values}, wholes);
}

CheckedData DataChecker::on_faces(const Expression& expression, Range range,
                                  std::span<const Face> faces) const {
  return check(expression, range, geometry_.on_faces(faces), faces);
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
    const double number = constant(expression, range);
    return {number, std::vector(count, number > 0)};
  }
  const std::vector<double> counts = survey(expression, range, geometry, mesh_);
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
    for (const Position& reference : face_grid(mesh_.dimension(), local, points)) {
      const bool needed = expression.depends_on_position || positions.empty();
      positions.push_back(needed ? mesh_.position(element, reference) : positions[0]);
    }
  }
  std::vector<double> values = at(expression, positions);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_in(range, values[i])) continue;
    const std::int32_t element = faces[i / (values.size() / faces.size())].element;
    refuse_value(expression, range, values[i],
                 " at " + describe_place(mesh_, element, positions[i]));
  }
  return values;
}

Coefficient coefficient_of(const Expression& expression) {
  return expression.number ? Coefficient(*expression.number) : Coefficient(expression.code);
}

Space element_constants(const Space& space, int components) {
  const Basis constant(space.basis().dimension(), 0, space.basis().rule());
  return {Restriction::element_local(space.device(), constant, space.restriction().element_count(),
                                     components),
          constant};
}

std::vector<Position> face_grid(int dimension, int local, std::span<const double> points) {
  static constexpr std::array ends{-1.0, 1.0};
  std::array<std::span<const double>, 3> grid{points, points, points};
  if (dimension == 2) grid[2] = std::span(ends).first(1);
  if (local >= 0) grid[local / 2] = std::span(ends).subspan(local % 2, 1);
  std::vector<Position> references;
  references.reserve(grid[0].size() * grid[1].size() * grid[2].size());
  for (const double t : grid[2]) {
    for (const double s : grid[1]) {
      for (const double r : grid[0]) references.push_back({r, s, t});
    }
  }
  return references;
}

bool spans_space(const Mesh& mesh) { return mesh.dimension() == 3 || mesh.plane() != Plane{}; }

std::string describe_place(const Mesh& mesh, std::int32_t element, const Position& position) {
  return fmt::format("({:g}, {:g}{}) in element {}", position[0], position[1],
                     spans_space(mesh) ? fmt::format(", {:g}", position[2]) : "",
                     mesh.element_tag(element));
}

}  // namespace kiln::solve
