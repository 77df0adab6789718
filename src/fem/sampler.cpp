#include "fem/sampler.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "element/interpolator.hpp"
#include "fem/assembly/sizes.hpp"
#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "form/lowering/pull_back.hpp"
#include "form/tape.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

using form::Port;
using Kind = Port::Kind;
using Role = form::Symbol::Role;
using Elements = std::span<const std::int32_t>;
using Vectors = std::map<const void*, std::span<const double>>;

/// The entries on one kind of patch, in values and derivatives on the reference cell.
struct Program {
  form::Ports ports;
  std::optional<form::Tape> tape;
};

fe::Expr pull_back_matrix(const MeshDomain& domain, fe::Mapping mapping, form::Ports& ports) {
  const int rows = domain.dimension;
  const int columns = domain.space_dimension;
  const Port slopes{.key = {.kind = Kind::coordinates, .evaluation = Evaluation::gradient},
                    .size = rows * columns};
  fe::Expr tangents =
      form::tabulate({rows, columns}, {}, [&](int i) { return ports.slot(slopes, i); });
  if (mapping == fe::Mapping::covariant) return tangents;
  if (rows == columns) return cofac(tangents);
  const fe::Expr metric = tangents * transpose(tangents);
  return cofac(metric) * tangents / sqrt(det(metric));
}

/// A derivative of one component of an element's functions, which a slot adds up.
struct Term {
  int component = 0;
  fe::Index derivative{};
  double sign = 1;
};

std::vector<Term> terms_of(const Port::Key& key, int quantity, int dimension) {
  const auto term = [&](int component, int axis, double sign) {
    Term result{component, {}, sign};
    for (const int earlier : key.axes) ++result.derivative[earlier];
    if (axis >= 0) ++result.derivative[axis];
    return result;
  };
  if (key.evaluation == Evaluation::value) return {term(quantity, -1, 1)};
  if (key.evaluation == Evaluation::gradient) return {term(0, quantity, 1)};
  if (key.evaluation == Evaluation::curl) {
    const int next = dimension == 3 ? (quantity + 1) % 3 : 0;
    return {term((next + 1) % 3, next, 1), term(next, (next + 1) % 3, -1)};
  }
  std::vector<Term> terms(dimension);
  for (int axis = 0; axis < dimension; ++axis) terms[axis] = term(axis, axis, 1);
  return terms;
}

/// Gives a program its inputs, at the same points of any elements of one shape.
class Inputs {
 public:
  Inputs(const MeshDomain& domain, const Vectors& vectors, const Program& program,
         const Patch& patch, std::span<const fe::Point> points)
      : domain_(domain), patch_(patch), points_(points) {
    for (const form::Scalar& slot : program.tape->inputs()) {
      Input& input = inputs_.emplace_back(Input{program.ports.of(slot), slot->index});
      const Port& port = input.port;
      if (port.is(Kind::function)) {
        input.field = &space_of(*port.symbol).state().fields[port.key.field];
        input.values = vectors.at(port.symbol->identity);
        plan(input, input.field->map->element(patch.shape), input.field->components);
      } else if (port.is(Kind::coordinates)) {
        input.values = domain.mesh().coordinates();
        plan(input, domain.geometry_element(patch.shape), domain.space_dimension);
      } else if (port.symbol) {
        input.values = numbers_of(*port.symbol);
      }
    }
    // The derivatives of one component then follow each other, and share its gathered DoFs.
    for (std::size_t i = 0; i < inputs_.size(); ++i) order_.push_back(i);
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return inputs_[i].source(); });
  }

  /// Sets `rows` to [input][point][element].
  void fill(Elements elements, std::vector<double>& rows) const {
    thread_local std::vector<double> dofs;
    thread_local std::vector<double> part;
    const std::size_t size = points_.size() * elements.size();
    rows.resize(inputs_.size() * size);
    part.resize(size);
    const Input* gathered = nullptr;
    for (const std::size_t i : order_) {
      const Input& input = inputs_[i];
      double* row = &rows[i * size];
      if (input.terms.empty()) {
        fill_by_element(input, elements, row);
        for (std::size_t k = elements.size(); k < size; ++k) row[k] = row[k - elements.size()];
        continue;
      }
      if (gathered == nullptr || gathered->source() != input.source())
        gather(input, elements, dofs);
      gathered = &input;
      (*input.terms[0].first)(dofs.data(), elements.size(), row);
      for (const auto& [map, sign] : std::span(input.terms).subspan(1)) {
        (*map)(dofs.data(), elements.size(), part.data());
        for (std::size_t k = 0; k < size; ++k) row[k] += sign * part[k];
      }
    }
  }

 private:
  struct Input {
    Port port;
    int entry = 0;  ///< Among a node's, or among an element's numbers.
    const FieldLayout* field = nullptr;
    std::span<const double> values;
    std::size_t dofs = 0;
    std::vector<std::pair<const fe::Interpolator*, double>> terms;

    [[nodiscard]] std::tuple<Kind, int, int, int> source() const {
      return {port.key.kind, port.key.rank, port.key.field, entry};
    }
  };

  void plan(Input& input, const fe::Element& element, int components) {
    const int quantity = input.entry / components;
    input.entry %= components;
    input.dofs = element.dof_count();
    for (const Term& term : terms_of(input.port.key, quantity, domain_.dimension)) {
      const auto made = maps_.try_emplace({&element, term.component, term.derivative}, element,
                                          points_, term.component, term.derivative);
      input.terms.emplace_back(&made.first->second, term.sign);
    }
  }

  /// Sets `dofs` to [dof][element].
  void gather(const Input& input, Elements elements, std::vector<double>& dofs) const {
    thread_local std::vector<double> own;
    own.resize(input.dofs);
    dofs.resize(input.dofs * elements.size());
    const FieldLayout* field = input.field;
    const double* values = &input.values[input.entry + (field == nullptr ? 0 : field->offset)];
    const std::size_t stride = field == nullptr ? domain_.space_dimension : field->stride;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Elements nodes =
          field == nullptr ? domain_.mesh().nodes_of(elements[i]) : field->map->nodes(elements[i]);
      for (std::size_t dof = 0; dof < own.size(); ++dof) own[dof] = values[nodes[dof] * stride];
      if (field != nullptr) field->map->to_element(elements[i], own);
      for (std::size_t dof = 0; dof < own.size(); ++dof) dofs[dof * elements.size() + i] = own[dof];
    }
  }

  void fill_by_element(const Input& input, Elements elements, double* row) const {
    if (input.port.is(Kind::size)) {
      std::vector<Face> places;
      for (const std::int32_t element : elements) places.push_back({element, patch_.index});
      const auto quantity = static_cast<form::Geometric>(input.port.key.rank);
      std::ranges::copy(sizes_of(domain_.mesh(), quantity, places), row);
      return;
    }
    const std::size_t stride = input.port.is(Kind::constant) ? 0 : input.port.size;
    for (const std::int32_t element : elements)
      *row++ = input.values[element * stride + input.entry];
  }

  const MeshDomain& domain_;
  const Patch& patch_;
  std::span<const fe::Point> points_;
  std::map<std::tuple<const fe::Element*, int, fe::Index>, fe::Interpolator> maps_;
  std::vector<Input> inputs_;
  std::vector<std::size_t> order_;
};

}  // namespace

class Sampler::State {
 public:
  State(std::shared_ptr<const MeshDomain> on, std::vector<form::Scalar> entries,
        fe::Mapping mapping)
      : domain(std::move(on)), entries_(std::move(entries)), mapping_(mapping) {
    for (const form::Scalar& node : form::leaves_of(entries_)) read(*node->leaf);
  }

  [[nodiscard]] const Program& program(const Patch& patch) {
    const std::lock_guard lock(mutex_);
    Program& made = programs_[{patch.shape, patch.facet()}];
    if (made.tape) return made;
    const fe::ReferenceCell& cell = fe::reference_cell(patch.shape);
    const int order = domain->mesh().geometry_order();
    form::Reference reference{.space_dimension = domain->space_dimension,
                              .geometry_order = order,
                              .sides = {{patch.shape, cell.is_simplex() && order == 1}}};
    if (patch.facet() >= 0) {
      const fe::Point normal = cell.outward_normal(patch.facet());
      reference.kind = fe::Measure::Kind::boundary;
      reference.sides[0].normal = fe::as_vector({normal.begin(), normal.begin() + cell.dimension});
    } else {
      require(of_facets_.empty(), "{} has a value on faces alone, and so none inside an element",
              of_facets_);
    }
    std::vector<form::Scalar> results = form::pull_back_values(entries_, reference, made.ports);
    if (mapping_ != fe::Mapping::identity) {
      const fe::Expr matrix = pull_back_matrix(*domain, mapping_, made.ports);
      results.insert(results.end(), matrix.entries().begin(), matrix.entries().end());
    }
    made.tape.emplace(results);
    return made;
  }

  std::shared_ptr<const MeshDomain> domain;
  Vectors vectors;  ///< Of each function, on the host.

 private:
  void read(const form::Leaf& leaf) {
    require(!leaf.has_role(Role::test) && !leaf.has_role(Role::trial),
            "{} has no value of its own, and belongs in a form", leaf.description());
    require(!leaf.side, "{} has a side, which it can have only in an integral over dS",
            leaf.description());
    require(!leaf.domain || leaf.domain == domain, "{} lies on another mesh than the rest",
            leaf.description());
    if (!leaf.symbol && (leaf.quantity == form::Geometric::facet_normal ||
                         leaf.quantity == form::Geometric::facet_area)) {
      of_facets_ = leaf.description();
    }
    if (!leaf.has_role(Role::function) || vectors.contains(leaf.symbol->identity)) return;
    const Buffer<double>& values = vector_of(*leaf.symbol);
    const Device& device = space_of(*leaf.symbol).device();
    if (values.is_host_accessible() && !device.info().has_separate_memory) {
      device.finish();
      vectors[leaf.symbol->identity] = {values.data(), values.size()};
    } else {
      vectors[leaf.symbol->identity] = downloads_.emplace_back(values.download());
    }
  }

  std::vector<form::Scalar> entries_;
  fe::Mapping mapping_;
  std::string of_facets_;  ///< A quantity that only faces have.
  std::deque<std::vector<double>> downloads_;
  std::mutex mutex_;
  std::map<std::pair<Shape, int>, Program> programs_;
};

Sampler::Sampler(std::shared_ptr<const MeshDomain> domain, std::vector<form::Scalar> entries,
                 fe::Mapping mapping)
    : state_(std::make_unique<State>(std::move(domain), std::move(entries), mapping)) {}

Sampler::~Sampler() = default;

void Sampler::run(const Patch& patch, std::span<const fe::Point> points,
                  const std::function<void(const Batch&)>& take) const {
  if (points.empty()) return;
  const Program& program = state_->program(patch);
  const Inputs inputs(*state_->domain, state_->vectors, program, patch, points);
  const std::size_t lanes = std::clamp<std::size_t>(1024 / points.size() / 8 * 8, 8, 64);
  const auto work = [&](std::size_t first, std::size_t end) {
    std::vector<double> rows;
    std::vector<double> values;
    std::vector<const double*> from(program.tape->inputs().size());
    std::vector<double*> to(program.tape->result_count());
    for (; first < end; first += lanes) {
      const std::size_t count = std::min(lanes, end - first);
      const std::size_t size = count * points.size();
      inputs.fill(std::span(patch.elements).subspan(first, count), rows);
      values.resize(to.size() * size);
      for (std::size_t i = 0; i < from.size(); ++i) from[i] = &rows[i * size];
      for (std::size_t i = 0; i < to.size(); ++i) to[i] = &values[i * size];
      program.tape->run(size, from, to);
      take({first, count, points.size(), values.data()});
    }
  };
  in_parallel(std::ssize(patch.elements), static_cast<std::int64_t>(16 * lanes), work);
}

std::vector<double> Sampler::values(const Patch& patch, std::span<const fe::Point> points) const {
  const std::size_t width = state_->program(patch).tape->result_count();
  std::vector<double> all(patch.elements.size() * points.size() * width);
  run(patch, points, [&](const Batch& batch) {
    double* next = &all[batch.first * batch.points * width];
    for (std::size_t i = 0; i < batch.count; ++i) {
      for (std::size_t p = 0; p < batch.points; ++p) {
        for (std::size_t entry = 0; entry < width; ++entry) *next++ = batch(entry, p, i);
      }
    }
  });
  return all;
}

std::shared_ptr<const MeshDomain> mesh_of(const fe::Expr& value, std::string_view user) {
  require(value.scope().domain != nullptr,
          "{} lies on no mesh, as it holds no function and no coordinate", user);
  return std::static_pointer_cast<const MeshDomain>(value.scope().domain);
}

std::string describe(const Position& place) {
  return fmt::format("({:.6g}, {:.6g}, {:.6g})", place[0] + 0.0, place[1] + 0.0, place[2] + 0.0);
}

}  // namespace kiln::fem
