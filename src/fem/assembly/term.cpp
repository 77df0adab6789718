#include "fem/assembly/term.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/evaluation.hpp"
#include "engine/restriction_state.hpp"
#include "engine/schedule.hpp"
#include "fem/symbols.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

using form::Port;
using Kind = Port::Kind;

/// What it costs, for each cell, to take a port to the points.
std::int64_t price_of(const Port& port, const Zone& zone, int load, Precision precision) {
  if (port.is(Kind::cell_values) || port.is(Kind::size)) return std::int64_t{port.size} * load;
  if (!port.is(Kind::function) && !port.is(Kind::coordinates)) return 0;
  const form::Reference& reference = zone.reference;
  const bool is_geometry = port.is(Kind::coordinates);
  const bool is_slope = port.key.evaluation == Evaluation::gradient;
  const bool is_relative = is_geometry && is_slope && reference.kind == fe::Measure::Kind::cells;
  if (precision == Precision::fp32 && !is_relative) return form::Prices::forbidden;

  const fe::ReferenceCell& cell = fe::reference_cell(reference.sides[port.key.side].shape);
  const int order =
      is_geometry ? reference.geometry_order : port.symbol->fields[port.key.field].order;
  int nodes = 1;
  for (int axis = 1; axis <= cell.dimension; ++axis)
    nodes = cell.is_simplex() ? nodes * (order + axis) / axis : nodes * (order + 1);
  const bool is_product =
      cell.is_tensor() && reference.kind == fe::Measure::Kind::cells && port.key.axes.empty();
  // Beyond the corners, nodes pass through scratch memory, which costs more than the arithmetic.
  const int each = (is_product ? 2 * (order + 1) : 2 * nodes) * (is_relative && order == 1 ? 1 : 6);
  const int components = port.size / (is_slope ? cell.dimension : 1);
  return std::int64_t{each} * port.size * zone.points + std::int64_t{load} * nodes * components;
}

/// A number's load, in the flops that the device does meanwhile. Precision scales both alike.
int load_price(const Device& device) { return device.info().is_gpu ? 48 : 8; }

std::size_t vector_bytes(const Field& field, Precision precision) {
  if (!field.restriction) return 0;
  const engine::RestrictionState& map = field.restriction->state();
  const std::size_t entries = std::min(std::size_t{1} * map.node_count * map.components,
                                       field.restriction->size_by_element());
  return (map.is_local() ? map.size : entries) * engine::bytes_of(precision);
}

}  // namespace

/// Turns ports into the engine's fields.
class Term::Binder {
 public:
  Binder(Term& term, Zone& zone, const form::Lowered& lowered, const OperatorOptions& options,
         bool is_matrix)
      : term_(term), zone_(zone), lowered_(lowered), options_(options), is_matrix_(is_matrix) {
    options_.tables_as_data = zone.has_tables_as_data;
    if (!is_matrix) options_.precision = Precision::fp64;
  }

  void bind() {
    std::vector<Field> outputs;
    for (const Port& port : lowered_.outputs)
      outputs.push_back(field_of(port, lowered_.outputs, false));
    if (outputs.empty()) outputs.push_back(sums());
    std::vector<Field> inputs = fields_of(lowered_.main, false);
    if (is_matrix_) keep_own_values(inputs);
    if (lowered_.for_cells)
      cell_data_ = {Restriction::per_element(zone_.device, zone_.count, lowered_.cell_numbers), {}};
    if (lowered_.for_points) point_data_ = {point_layout(inputs, outputs), {}};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Port& port = lowered_.main.inputs()[i];
      if (!port.is(Kind::cell_data) && !port.is(Kind::point_data)) continue;
      PointData& data = (port.is(Kind::cell_data) ? cell_data_ : point_data_).value();
      data.values =
          engine::allocate_reals(zone_.device, data.restriction.size(), options_.precision);
      inputs[i] = stored(data);
    }

    PointFunction function = lowered_.main.function(name_of(is_matrix_                 ? "matrix"
                                                            : lowered_.outputs.empty() ? "integral"
                                                                                       : "load"));
    function.is_linear = is_matrix_;
    const Operator kernel(std::move(function), inputs, outputs, options_);
    kernel.prepare();
    if (lowered_.for_cells) add_writer(*lowered_.for_cells, cell_data_.value(), true);
    if (lowered_.for_points) add_writer(*lowered_.for_points, point_data_.value(), false);
    term_.steps_.push_back({lowered_.main, kernel});
  }

 private:
  /// As a profile shows it, with the size of each result and the points of a cell.
  [[nodiscard]] std::string name_of(std::string_view purpose) const {
    constexpr std::array measures{"dx", "ds", "dS"};
    std::string name =
        fmt::format("kiln_{}_{}", purpose, measures.at(static_cast<int>(zone_.reference.kind)));
    for (const Port& port : lowered_.outputs) name += fmt::format("_{}", port.size);
    return fmt::format("{}_at_{}", name, zone_.points);
  }

  Space geometry(bool is_at_centre) {
    const int layer = zone_.reference.is_layered ? 0 : -1;
    return zone_.space({{.kind = Kind::coordinates, .layer = layer}}, {is_at_centre, false});
  }

  Field field_of(const Port& port, const std::vector<Port>& all, bool is_at_centre) {
    if (port.is(Kind::cell_values) || port.is(Kind::size)) return stored(uploaded(port));
    if (!port.has_basis()) return weight();
    const bool is_trace = std::ranges::none_of(all, [&](const Port& other) {
      const Port::Key &a = port.key, &b = other.key;
      return std::tie(a.kind, a.rank, a.field, a.side) ==
                 std::tie(b.kind, b.rank, b.field, b.side) &&
             (b.evaluation != Evaluation::value || !b.axes.empty());
    });
    const Space space = zone_.space(port, {is_at_centre, is_trace});
    Field field{port.key.evaluation, space.restriction(), space.basis()};
    if (port.key.kind > Kind::test) field.values = zone_.vector(port);
    return field;
  }

  std::vector<Field> fields_of(const form::Routine& routine, bool is_at_centre) {
    std::vector<Field> fields;
    for (const Port& port : routine.inputs())
      fields.push_back(field_of(port, routine.inputs(), is_at_centre));
    return fields;
  }

  [[nodiscard]] PointData uploaded(const Port& port) const {
    const Restriction layout = Restriction::per_element(zone_.device, zone_.count, port.size);
    const std::vector<double> numbers = zone_.numbers(port);
    std::vector<double> ordered(layout.size());
    in_parallel(zone_.count, 16384, [&](std::int32_t first, std::int32_t end) {
      for (std::int32_t e = first; e < end; ++e) {
        for (int c = 0; c < port.size; ++c)
          ordered[layout.state().position(e, 0, c)] = numbers[std::size_t{1} * e * port.size + c];
      }
    });
    return {layout, zone_.device.upload(ordered)};
  }

  /// A functional is tested against the function that is 1 in one cell.
  Field sums() {
    const Basis like = geometry(false).basis();
    const int points = like.points_per_element();
    const Basis one = like.is_tensor()
                          ? Basis(like.dimension(), 0, like.rule())
                          : Basis({1, Conformity::h1, 1, points, std::vector(points, 1.0),
                                   std::vector(points, 0.0), like.weights()});
    term_.sums_ = zone_.device.allocate<double>(zone_.count);
    return value(Function{Space(Restriction::element_local(zone_.device, one, zone_.count), one),
                          term_.sums_});
  }

  /// A matrix does not follow its functions, and takes slopes from nodes of each cell's own.
  void keep_own_values(std::vector<Field>& fields) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Port& port = lowered_.main.inputs()[i];
      Field& field = fields[i];
      if (port.is(Kind::coordinates) && field.evaluation == Evaluation::gradient &&
          zone_.reference.kind == fe::Measure::Kind::cells) {
        field = gradient(
            relative_nodes(zone_.space(port, {}), zone_.coordinates(), options_.precision));
      } else if (port.is(Kind::function) || port.is(Kind::coordinates)) {
        field.values = copy_of(zone_.vector(port));
      }
    }
  }

  Memory copy_of(const Memory& vector) {
    for (const auto& [source, copy] : term_.copies_) {
      if (source.address() == vector.address()) return copy;
    }
    return term_.copies_
        .emplace_back(vector, zone_.device.allocate<double>(vector.size_bytes() / sizeof(double)))
        .second;
  }

  /// In the order in which the term's kernel reads fastest.
  [[nodiscard]] Restriction point_layout(const std::vector<Field>& inputs,
                                         const std::vector<Field>& outputs) const {
    Basis basis = outputs[0].basis.value();
    int cubes = 0;
    for (const std::vector<Field>* side : {&inputs, &outputs}) {
      int own = 0;
      for (auto field = side->begin(); field != side->end(); ++field) {
        if (!field->basis || !field->restriction) continue;
        if (basis.is_tensor() && !field->basis->is_tensor()) basis = *field->basis;
        const bool is_first = std::find_if(side->begin(), field, [&](const Field& other) {
                                return other.restriction == field->restriction;
                              }) == field;
        own += field->restriction->components() *
               ((is_first ? 1 : 0) + (engine::is_derivative(field->evaluation) ? 1 : 0));
      }
      cubes = std::max(cubes, own);
    }
    OperatorOptions layout = options_;
    if (layout.tuning.schedule == Schedule::automatic)
      layout.tuning.schedule = engine::default_schedule(zone_.device.info(), basis, cubes);
    return Restriction::at_points(zone_.device, basis, zone_.count, lowered_.point_numbers, layout);
  }

  void add_writer(const form::Routine& routine, const PointData& data, bool is_at_centre) {
    std::vector<Field> inputs = fields_of(routine, is_at_centre);
    if (std::ranges::none_of(routine.inputs(), &Port::has_basis))
      inputs[0] = weight(geometry(is_at_centre).basis());
    OperatorOptions options{.tuning = {.resident = 256}};
    options.tables_as_data = options_.tables_as_data;
    const Operator kernel(routine.function(name_of("setup")), inputs, {stored(data)}, options);
    kernel.prepare();
    term_.steps_.push_back({routine, kernel});
  }

  Term& term_;
  Zone& zone_;
  const form::Lowered& lowered_;
  OperatorOptions options_;
  bool is_matrix_;
  std::optional<PointData> cell_data_;
  std::optional<PointData> point_data_;
};

std::optional<Term> Term::of(const form::Scalar& integrand, Zone& zone,
                             const fe::AssembleOptions& options) {
  form::Prices prices{zone.points, load_price(zone.device)};
  prices.read = [&](const Port& port) {
    return price_of(port, zone, prices.load, options.engine.precision);
  };
  const std::optional<form::Lowered> lowered =
      lower(integrand, zone.reference, options.storage, prices);
  if (!lowered) return std::nullopt;

  Term term;
  Binder(term, zone, *lowered, options.engine, integrand->terms == form::terms::both).bind();
  term.update();
  // What depends on the mesh alone is written once.
  const auto is_fixed = [](const Step& step) {
    return !step.routine.has_context() &&
           std::ranges::none_of(step.routine.inputs(),
                                [](const Port& port) { return port.is(Kind::function); });
  };
  term.steps_.erase(std::remove_if(term.steps_.begin(), term.steps_.end() - 1, is_fixed),
                    term.steps_.end() - 1);

  const form::Reference::Cell& cell = zone.reference.sides[0];
  constexpr std::array kinds{"cells", "boundary faces", "interior faces"};
  term.place_ = fmt::format(
      "{} {} ({}{}), {} points each\n  stores {} numbers a {} and {} a point", zone.count,
      kinds.at(static_cast<int>(zone.reference.kind)), cell.is_affine ? "affine " : "",
      fe::reference_cell(cell.shape).name, zone.points, lowered->cell_numbers,
      zone.reference.kind == fe::Measure::Kind::cells ? "cell" : "face", lowered->point_numbers);
  term.points_ = zone.points;
  return term;
}

void Term::update() const {
  for (const auto& [source, copy] : copies_) copy.copy_from(source);
  for (const auto& [routine, kernel] : steps_) {
    if (routine.has_context())
      kernel.set_context_bytes(std::as_bytes(std::span<const double>(routine.context(numbers_of))));
    if (&kernel != &engine()) kernel.apply();
  }
}

double Term::integral() const {
  engine().apply();
  const std::vector<double> parts = Buffer<double>(sums_).download();
  // In blocks, so that rounding does not grow with the mesh.
  long double total = 0;
  for (std::size_t first = 0; first < parts.size(); first += 1024) {
    total += std::accumulate(parts.data() + first,
                             parts.data() + std::min(first + 1024, parts.size()), 0.0L);
  }
  return static_cast<double>(total);
}

std::string Term::explain() const {
  const Operator& kernel = engine();
  std::string text = place_;
  const std::vector<Port>& ports = steps_.back().routine.inputs();
  const auto reads = [&](Kind kind) {
    return std::ranges::any_of(ports, [&](const Port& port) { return port.is(kind); });
  };
  if (reads(Kind::coordinates)) text += "; recomputes from the mesh's nodes";
  if (reads(Kind::function)) text += "; reads functions at their nodes";

  double bytes = 0, flops = steps_.back().routine.flops();
  for (const std::vector<Field>* side : {&kernel.inputs(), &kernel.outputs()}) {
    std::optional<Restriction> last;
    for (const Field& field : *side) {
      if (std::exchange(last, field.restriction) != field.restriction)
        bytes += vector_bytes(field, kernel.options().precision);
    }
  }
  const double entries = std::max<std::size_t>(kernel.output_size(), 1);
  const double all_points = 1.0 * points_ * kernel.outputs()[0].restriction.value().element_count();
  text += fmt::format(
      "\n  {:.0f} flops a point; {:.1f} bytes and {:.0f} flops a DoF, without indices and bases\n "
      " ",
      flops, bytes / entries, flops * all_points / entries);
  if (!kernel.deserves_kernel())
    return text + "too little work, so far, to pay for a kernel: runs in prebuilt steps\n";
  const Tuning tuning = kernel.tuning();
  if (tuning.schedule != Schedule::unfused) return text + "fused: " + tuning.to_string() + "\n";
  return text +
         "unfused: that was asked for, or its fields or tables are too large for one kernel\n";
}

}  // namespace kiln::fem
