#include "engine/definition.hpp"

#include <algorithm>
#include <cctype>

#include "engine/evaluation.hpp"
#include "engine/restriction_state.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

bool is_identifier(const std::string& name) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_letter);
}

void check_function(const PointFunction& function, Precision precision) {
  require(function.host || is_identifier(function.name), "'{}' is not the name of a C function",
          function.name);
  require(!function.host || precision == Precision::fp64,
          "'{}' runs on the host, which takes double precision alone", function.name);
  require(function.host || function.context_type == "void" ||
              function.context.empty() == function.context_type.empty(),
          "the context of '{}' needs both a type and a value", function.name);
}

/// Active fields with a basis lead, then others with one, then stored values, then the weight.
const Field* leader(const FieldList& in, const FieldList& out, bool needs_restriction) {
  const auto rank = [](const Field& field) {
    if (!field.restriction) return 4;
    if (field.values && field.restriction->nodes_per_element() == 1) {
      return needs_basis(field.evaluation) ? 2 : 3;
    }
    return needs_basis(field.evaluation) ? (field.values ? 1 : 0) : 2;
  };
  const Field* best = nullptr;
  for (const FieldList* side : {&out, &in}) {
    for (const Field& field : side->fields) {
      const bool has_basis = field.basis && field.evaluation != Evaluation::stored;
      if (needs_restriction ? !field.restriction : !has_basis) continue;
      if (best == nullptr || rank(field) < rank(*best)) best = &field;
    }
  }
  return best;
}

void check_points(const Definition& all, const Basis& basis, const std::string& name) {
  if (all.points) {
    require(basis.is_tensor() && basis.dimension() == all.points->lists.components(),
            "{} needs a tensor basis in {} dimensions, as the operator's points have", name,
            all.points->lists.components());
    return;
  }
  const Basis& lead = all.basis.value();
  require(basis.points_per_element() == all.points_per_element,
          "{} has another quadrature rule ({} points) than the operator ({} points)", name,
          basis.points_per_element(), all.points_per_element);
  require(basis.nodes().empty() || lead.nodes().empty() || basis.rule() == lead.rule(),
          "{} has as many points as the operator, but those of another quadrature rule; give "
          "every space and the coordinates one rule",
          name);
}

void check_weight(const Definition& all, const Field& field, const std::string& name) {
  require(!field.restriction && !field.values, "{} is the weight, which has no vector", name);
  if (all.points) return;
  const std::optional<Basis>& basis = field.basis ? field.basis : all.basis;
  require(basis && !basis->weights().empty(), "{} is the weight, but no basis has weights", name);
  check_points(all, *basis, name);
}

void check_field(const Definition& all, const Field& field, const std::string& name) {
  require(field.restriction.has_value(), "{} has no restriction", name);
  const RestrictionState& map = field.restriction->state();
  require(map.device == all.device, "{} is on device {}, but the operator is on {}", name,
          map.device.name(), all.device.name());
  require(map.elements == all.elements, "{} has {} elements, but the operator has {}", name,
          map.elements, all.elements);
  if (field.evaluation != Evaluation::stored) {
    require(field.basis && field.basis->nodes_per_element() == map.nodes_per_element() &&
                map.starts.empty(),
            "{} needs a basis with its restriction's {} nodes", name, map.nodes_per_element());
    require(field.basis->quantities(field.evaluation) > 0,
            "{} asks for the {}, which its basis lacks", name, name_of(field.evaluation));
    return check_points(all, *field.basis, name);
  }
  const bool is_uniform = !all.points && map.starts.empty();
  for (std::int32_t e = 0; e < (is_uniform ? 1 : map.elements); ++e) {
    const int points = all.points ? all.points->lists.state().nodes_of(e) : all.points_per_element;
    require(map.nodes_of(e) == points,
            "{} is stored data, so it needs a value for each of the {} points of element {}, but "
            "has {}",
            name, points, e, map.nodes_of(e));
  }
}

/// Turns a stored input with one node for each element into the value of a constant function.
void spread_over_points(const Definition& all, Field& field) {
  if (field.evaluation != Evaluation::stored || !field.values || !field.restriction ||
      field.restriction->nodes_per_element() != 1 || !field.restriction->state().starts.empty() ||
      all.points_per_element <= 1) {
    return;
  }
  const bool is_tensor = all.basis && all.basis->is_tensor();
  const int points = is_tensor ? all.basis->rule().size() : all.points_per_element;
  const std::vector<double> ones(points, 1.0), zeros(points);
  field.evaluation = Evaluation::value;
  field.basis = is_tensor
                    ? Basis::from_matrices(all.basis->dimension(), all.basis->rule(), ones, zeros)
                    : Basis({1, Conformity::h1, 1, points, ones, zeros,
                             all.basis ? all.basis->weights() : std::vector<double>{}});
}

void check_side(const Definition& all, FieldList& side) {
  side.is_skipped.resize(side.fields.size());
  std::optional<std::size_t> active_size;
  for (std::size_t i = 0; i < side.fields.size(); ++i) {
    const Field& field = side.fields[i];
    const std::string name = all.name_of(side, i);
    if (field.evaluation == Evaluation::weight) {
      require(&side == &all.in, "{} is the weight, which can only be an input", name);
      check_weight(all, field, name);
      continue;
    }
    check_field(all, field, name);
    if (field.values) all.check_values(side, i, *field.values);
    if (field.values || side.is_skipped[i]) continue;
    const std::size_t size = field.restriction.value().size();
    require(active_size.value_or(size) == size,
            "{} needs an active vector of {} entries, but an earlier field needs {}", name, size,
            active_size.value_or(0));
    active_size = size;
  }
  side.active_size = active_size.value_or(0);
}

/// Compares each field with the first that knows its mesh, and the first that knows its faces.
void check_domains(const Definition& all) {
  for (const bool by_mesh : {true, false}) {
    std::optional<std::pair<Restriction, std::string>> first;
    for (const FieldList* side : {&all.in, &all.out}) {
      for (std::size_t i = 0; i < side->fields.size(); ++i) {
        const std::optional<Restriction>& own = side->fields[i].restriction;
        if (!own) continue;
        const Domain& domain = own->state().domain;
        if (by_mesh ? !domain.mesh : domain.faces.empty()) continue;
        if (!first) first.emplace(*own, all.name_of(*side, i));
        check_same_domain(*own, all.name_of(*side, i), first->first, first->second);
      }
    }
  }
}

}  // namespace

bool is_constant(const Field& field) {
  return field.values && field.evaluation == Evaluation::value && field.basis &&
         field.basis->nodes_per_element() == 1 && field.basis->conformity() == Conformity::h1 &&
         field.restriction.value().state().factors.empty() &&
         std::ranges::all_of(field.basis->interpolation(), [](double x) { return x == 1; });
}

int FieldList::active_entries() const {
  int entries = 0;
  for (const Field& field : fields) entries += field.is_active() ? field.size() : 0;
  return entries;
}

std::vector<std::pair<std::size_t, ElementType>> FieldList::sharing() const {
  std::vector<std::pair<std::size_t, ElementType>> result;
  for (const Field& field : fields) {
    if (!field.values) continue;
    const auto first = std::ranges::find_if(fields, [&](const Field& other) {
      return other.values && other.values->address() == field.values->address();
    });
    result.emplace_back(first - fields.begin(), field.values->element_type());
  }
  return result;
}

std::string Definition::name_of(const FieldList& side, std::size_t field) const {
  return fmt::format("{} {} of '{}'", &side == &in ? "input" : "output", field, function.name);
}

void Definition::check_values(const FieldList& side, std::size_t field,
                              const Memory& values) const {
  const ElementType held = values.element_type();
  const bool is_free = (side.fields[field].evaluation == Evaluation::stored ||
                        (&side == &in && is_constant(side.fields[field]))) &&
                       (held == ElementType::float32 || held == ElementType::float64);
  check_vector(name_of(side, field), values, side.fields[field].restriction.value().size(),
               is_free ? held : type_of(precision), device);
}

void Definition::check_vectors(const Memory& x, const Memory& y) const {
  check_vector("the operator's input vector", x, in.active_size, type_of(precision), device);
  check_vector("the operator's output vector", y, out.active_size, type_of(precision), device);
  for (std::size_t i = 0; i < out.fields.size(); ++i) {
    if (out.is_skipped[i]) continue;
    const std::optional<Memory>& own = out.fields[i].values;
    const Memory& written = own ? *own : y;
    for (const Field& input : in.fields) {
      require(!written.overlaps(input.values ? *input.values : x),
              "an output of the operator of '{}' overlaps one of its inputs", function.name);
    }
    if (!own) continue;
    require(!own->overlaps(y), "the output vector overlaps another output of the operator of '{}'",
            function.name);
    for (const Field& other : out.fields) {
      require(!other.values || !other.values->overlaps(*own) ||
                  (other.values->address() == own->address() &&
                   other.values->size_bytes() == own->size_bytes()),
              "outputs of '{}' overlap; they can only share a whole vector", function.name);
    }
  }
}

Definition define(PointFunction function, FieldList inputs, FieldList outputs,
                  std::optional<ElementPoints> points, Precision precision) {
  check_function(function, precision);
  require(!outputs.fields.empty(), "the operator of '{}' has no output", function.name);
  const Field* first = leader(inputs, outputs, true);
  require(first != nullptr, "the operator of '{}' has no field with a restriction", function.name);
  const Restriction restriction = points ? points->lists : first->restriction.value();
  const Field* with_basis = leader(inputs, outputs, false);
  std::optional<Basis> basis = with_basis != nullptr ? with_basis->basis : std::nullopt;

  Definition all{
      std::move(function), std::move(inputs),    std::move(outputs), std::move(points),
      precision,           restriction.device(), std::move(basis),   restriction.element_count()};
  if (all.points) {
    require(!restriction.state().starts.empty(), "an operator's points need point lists");
    check_vector("the points' coordinates", all.points->coordinates, restriction.size(),
                 type_of(precision), all.device);
    all.all_points = restriction.state().slots();
  } else {
    all.points_per_element =
        all.basis ? all.basis->points_per_element() : restriction.nodes_per_element();
    all.all_points = std::size_t{1} * all.elements * all.points_per_element;
  }
  for (Field& field : all.in.fields) spread_over_points(all, field);
  check_side(all, all.in);
  check_side(all, all.out);
  check_domains(all);
  return all;
}

}  // namespace kiln::engine
