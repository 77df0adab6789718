#include "kiln/evaluator.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "engine/evaluation.hpp"
#include "engine/matrix.hpp"
#include "engine/unfused/contraction.hpp"
#include "engine/unfused/element_map.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using engine::Matrix;
using engine::Step;

/// The Chebyshev coefficients of the one-dimensional functions, as [term][node].
Matrix chebyshev_series(const Basis& basis) {
  const int n = basis.order() + 1;
  const bool has_nodes = !basis.nodes().empty();
  const std::vector<double>& places = has_nodes ? basis.nodes() : basis.rule().points;
  Matrix terms{{}, static_cast<int>(places.size()), n};
  for (const double x : places) {
    double term = 1;
    double last = x;
    for (int k = 0; k < n; ++k) {
      terms.entries.push_back(term);
      last = std::exchange(term, 2 * x * term - last);
    }
  }
  return least_squares(
      terms, has_nodes ? Matrix::identity(n) : Matrix{basis.interpolation(), terms.rows, n},
      "evaluation at other points");
}

}  // namespace

class Evaluator::State {
 public:
  State(const Device& device, Basis basis, std::optional<ElementPoints> points)
      : device_(device),
        basis_(std::move(basis)),
        points_(std::move(points)),
        steps_(device, Precision::fp64) {
    if (!points_) return;
    const engine::RestrictionState& lists = points_->lists.state();
    require(basis_.is_tensor(), "only a tensor basis can be evaluated at other points");
    require(!lists.starts.empty() && lists.components == basis_.dimension(),
            "points in {0} dimensions need point lists with {0} components", basis_.dimension());
    series_ = chebyshev_series(basis_);
    owners_ = slot_owners(lists);
    starts_ = device.upload(lists.starts);
  }

  void apply(Evaluation evaluation, const Memory& nodes, const Memory& points, bool transposed,
             bool add) {
    const auto turn = turns_.take(device_);
    prepare(engine::precision_of("the vector at the points", points.empty() ? nodes : points));
    const std::size_t entry = engine::bytes_of(steps_.precision());
    if (evaluation == Evaluation::weight && !transposed) return weigh(points, add);
    const int quantities = basis_.quantities(evaluation);
    require(quantities > 0, "this basis has no {}", engine::name_of(evaluation));
    const std::size_t elements = points_ ? points_->lists.element_count() : 1;
    const std::size_t block = elements * basis_.nodes_per_element();
    const std::size_t blocks = block == 0 ? 0 : nodes.size_bytes() / entry / block;
    const std::size_t each =
        blocks * (points_ ? points_->lists.state().slots() : basis_.points_per_element());
    check("the vector at the nodes", nodes, blocks * block);
    check("the vector at the points", points, quantities * each);
    require(!nodes.overlaps(points), "the vectors at the nodes and at the points overlap");

    if (points_) {
      tabulate(*points_);
    } else if (basis_.is_tensor() &&
               try_at_once({evaluation, 0, transposed, add, transposed ? points : nodes,
                            transposed ? nodes : points},
                           blocks)) {
      return;
    }
    for (int k = 0; k < quantities; ++k) {
      const Memory part = steps_.slice(points, k * each, each);
      const Pass pass{evaluation,
                      k,
                      transposed,
                      add || (transposed && k > 0),
                      transposed ? part : nodes,
                      transposed ? nodes : part};
      if (points_) {
        apply_at_points(pass, points_->lists.state());
      } else if (basis_.is_tensor()) {
        apply_by_axes(pass, blocks);
      } else if (!try_at_once(pass, blocks)) {
        apply_whole(pass, blocks);
      }
    }
  }

 private:
  /// The work for one quantity.
  struct Pass {
    Evaluation evaluation;
    int quantity;
    bool transposed;
    bool add;
    Memory from;
    Memory to;

    [[nodiscard]] int direction() const { return evaluation == Evaluation::value ? -1 : quantity; }
  };

  void check(std::string_view what, const Memory& vector, std::size_t size) const {
    engine::check_vector(what, vector, size, engine::type_of(steps_.precision()), steps_.device());
  }

  void prepare(Precision precision) {
    if (!values_.empty() && precision == steps_.precision()) return;
    steps_ = engine::Steps(steps_.device(), precision);
    values_ = steps_.upload(points_ ? series_.entries : basis_.interpolation());
    slopes_ = steps_.upload(basis_.derivative());
    contractions_.clear();
    weights_ = {};
    scratch_ = {};
    if (points_) coordinates_.emplace(points_->lists, precision, precision);
  }

  void weigh(const Memory& points, bool add) {
    if (weights_.empty()) weights_ = steps_.upload(points_ ? std::vector{1.0} : basis_.weights());
    require(!weights_.empty(), "this basis has no weights");
    const std::size_t entry = engine::bytes_of(steps_.precision());
    const std::size_t period = weights_.size_bytes() / entry;
    const std::size_t count = points.size_bytes() / entry / period * period;
    check("the vector of weights", points, count);
    steps_.run(Step::repeat, count, {period, weights_, add, points});
  }

  /// `count` is that of all the lines, each of which has its values `inner` apart.
  void contract(const Memory& matrix, int nodes, int points, std::size_t count, std::size_t inner,
                const Pass& pass) {
    const bool turns = pass.transposed;
    steps_.run(Step::contract, count,
               {turns ? points : nodes, turns ? nodes : points, inner, matrix, turns ? 1 : nodes,
                turns ? nodes : 1, pass.add, pass.from, pass.to});
  }

  bool try_at_once(const Pass& pass, std::size_t blocks) {
    const auto known =
        contractions_.try_emplace({pass.evaluation, pass.quantity, pass.transposed}, basis_,
                                  pass.evaluation, pass.quantity, pass.transposed);
    return known.first->second.try_run(device_, steps_.precision(), blocks, pass.add, pass.from,
                                       pass.to);
  }

  void apply_whole(const Pass& pass, std::size_t blocks) {
    const int nodes = basis_.nodes_per_element();
    const int points = basis_.points_per_element();
    const std::size_t size = std::size_t{1} * nodes * points;
    const Memory& all = pass.evaluation == Evaluation::value ? values_ : slopes_;
    contract(steps_.slice(all, pass.quantity * size, size), nodes, points, blocks, 1, pass);
  }

  void apply_by_axes(const Pass& pass, std::size_t blocks) {
    const int nodes = basis_.order() + 1;
    const int points = basis_.rule().size();
    const int inputs = pass.transposed ? points : nodes;
    const int outputs = pass.transposed ? nodes : points;
    const int last = basis_.dimension() - 1;
    Pass step = pass;
    for (int d = 0; d <= last; ++d) {
      const std::size_t inner = engine::power(outputs, d);
      const std::size_t lines = blocks * engine::power(inputs, last - d) * inner;
      step.to = d == last ? pass.to : steps_.reserve(scratch_[d], lines * outputs);
      step.add = d == last && pass.add;
      contract(d == pass.direction() ? slopes_ : values_, nodes, points, lines, inner, step);
      step.from = step.to;
    }
  }

  void tabulate(const ElementPoints& points) {
    check("the points' coordinates", points.coordinates, points.lists.size());
    const std::size_t count = points.lists.size_by_element();
    const Memory gathered = steps_.reserve(scratch_[0], count);
    coordinates_.value().gather(points.coordinates, gathered);
    steps_.run(Step::tabulate, count * series_.columns,
               {points.lists.state().slots(), series_.columns, series_.rows, values_, gathered,
                steps_.reserve(scratch_[1], 2 * count * series_.columns)});
  }

  void apply_at_points(const Pass& pass, const engine::RestrictionState& lists) {
    steps_.run(pass.transposed ? Step::integrate_points : Step::evaluate_points,
               pass.to.size_bytes() / engine::bytes_of(steps_.precision()),
               {scratch_[1], lists.slots(), series_.columns, basis_.dimension(), pass.direction(),
                lists.elements, basis_.nodes_per_element(), pass.transposed ? starts_ : owners_,
                pass.add, pass.from, pass.to});
  }

  Device device_;
  detail::Turns turns_;
  Basis basis_;
  std::optional<ElementPoints> points_;
  engine::Steps steps_;
  std::map<std::tuple<Evaluation, int, bool>, engine::Contraction> contractions_;
  Memory values_;  ///< At other points, the series.
  Memory slopes_;
  Memory weights_;
  std::array<Memory, 2> scratch_;  ///< At other points, their coordinates and the tables.
  Matrix series_;
  Buffer<std::int32_t> owners_;
  Buffer<std::int32_t> starts_;
  std::optional<engine::ElementMap> coordinates_;
};

Evaluator::Evaluator(const Device& device, const Basis& basis)
    : state_(std::make_shared<State>(device, basis, std::nullopt)) {}

Evaluator::Evaluator(const Basis& basis, const ElementPoints& points)
    : state_(std::make_shared<State>(points.lists.device(), basis, points)) {}

void Evaluator::evaluate(Evaluation evaluation, const Memory& nodes, const Memory& points,
                         bool add) const {
  state_->apply(evaluation, nodes, points, false, add);
}

void Evaluator::integrate(Evaluation evaluation, const Memory& points, const Memory& nodes,
                          bool add) const {
  state_->apply(evaluation, nodes, points, true, add);
}

}  // namespace kiln
