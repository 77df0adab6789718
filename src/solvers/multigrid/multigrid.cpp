#include "kiln/multigrid.hpp"

#include <algorithm>

#include "engine/restriction_state.hpp"
#include "kiln/la/algebra.hpp"
#include "solvers/multigrid/hierarchy.hpp"
#include "solvers/multigrid/smoother.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace solvers {
namespace {

Rung rung_of(const Multigrid::Levels& levels, int order, const Quadrature& rule,
             Precision precision) {
  auto [space, a, fixed] = levels(order, rule, precision);
  const Basis& basis = space.basis();
  constexpr std::array tensors{Shape::line, Shape::quadrilateral, Shape::hexahedron};
  constexpr std::array simplices{Shape::line, Shape::triangle, Shape::tetrahedron};
  const fe::Element element(fe::Family::lagrange,
                            (basis.is_tensor() ? tensors : simplices).at(basis.dimension() - 1),
                            order);
  require(basis.nodes_per_element() == element.dof_count(),
          "multigrid asked for a level of order {}, but got a space of order {}", order,
          basis.order());
  require(a.options().precision == precision,
          "the operator of multigrid's level of order {} does not have the precision asked for",
          order);
  require(a.input_size() == space.size() && a.output_size() == space.size(),
          "at order {}, multigrid's operator acts on {} entries, but its space has {}", order,
          a.input_size(), space.size());
  return {order,
          a,
          std::move(fixed),
          a.gather_scatter(),
          {{space.restriction(), element}},
          basis.is_tensor() ? std::optional(space) : std::nullopt};
}

/// The fewest points that integrate an order exactly on a parallelepiped.
Quadrature cheap_rule(int order) { return Quadrature::gauss(order + 1); }

/// Whether two discretisations of one problem have much the same diagonal. Collective.
bool see_alike(const Rung& one, const Rung& other) {
  const auto diagonal = [](const Rung& rung) {
    const Buffer<double> result(rung.matrix().allocate_vector());
    rung.a.diagonal(result);
    return result.download();
  };
  constexpr double factor = 1.5;
  const bool are_alike = std::ranges::equal(diagonal(one), diagonal(other), [](double x, double y) {
    return x <= factor * y && y <= factor * x;
  });
  return one.joined.comm().total(are_alike ? 0 : 1) == 0;
}

Cycle over_orders(int order, const Multigrid::Levels& levels, const MultigridOptions& options) {
  (void)falling_orders(order, true, options);
  const Rung lowest = rung_of(levels, 1, options.rule.value_or(cheap_rule(1)), Precision::fp64);
  const bool is_cheap = !options.rule || order == 1 ||
                        see_alike(lowest, rung_of(levels, 1, cheap_rule(1), Precision::fp64));
  const std::vector<int> orders = falling_orders(order, lowest.tensor.has_value(), options);
  const auto rung = [&](int index, Precision precision) {
    const int p = orders[index];
    return p == 1 ? lowest
                  : rung_of(levels, p, is_cheap ? cheap_rule(p) : *options.rule, precision);
  };
  const engine::Domain& domain = lowest.cells.front().restriction.state().domain;
  return Hierarchy({static_cast<int>(orders.size()),
                    rung,
                    {},
                    domain.faces.empty() ? domain.mesh : std::nullopt},
                   options)();
}

Cycle over_levels(const std::vector<Multigrid::Level>& levels, const LinearOperator& bottom) {
  const auto unknowns = [](const LinearOperator& a) {
    return a.gather_scatter().count_unknowns(a.size());
  };
  Cycle cycle{bottom, {{0, unknowns(bottom), bottom.precision()}}, true};
  for (std::size_t i = levels.size(); i-- > 0;) {
    const auto& [a, fixed, from_below, own_smoother, own_degree] = levels[i];
    require(a.input_size() == a.size() && from_below.size() == a.size() &&
                from_below.input_size() == cycle.map.size(),
            "level {} of a cycle has {} entries and the next {}, but `from_below` maps {} to {}", i,
            a.size(), cycle.map.size(), from_below.input_size(), from_below.size());
    require(own_degree >= 0 && own_degree <= 32,
            "the smoothing degree is 1 to 32, or 0 to leave it open, not {}", own_degree);
    const Smoother smoother(
        a, fixed, {.has_jacobi = !own_smoother, .more = own_smoother, .touches_fixed = true});
    const int degree = own_degree > 0 ? own_degree : 2;
    cycle.map = smoother.cycle(degree, from_below, in_precision(cycle.map, a.precision()));
    cycle.levels.insert(cycle.levels.begin(),
                        {0, unknowns(a), a.precision(), degree, smoother.largest_eigenvalue()});
  }
  return cycle;
}

Cycle over_aggregates(const AssembledProblem& problem, const MultigridOptions& options) {
  const auto& [device, part, fixed, joined, block_size, vectors] = problem;
  check_sparse(part);
  const std::int32_t size = part.row_count();
  require(part.column_count == size && block_size >= 1 && size % block_size == 0,
          "aggregation needs a square matrix of whole nodes, not {} by {} in blocks of {}", size,
          part.column_count, block_size);
  require(!joined || std::cmp_equal(joined.size(), size),
          "a gather-scatter of {} entries cannot join a matrix of {}", joined.size(), size);
  const int count = static_cast<int>(vectors.size());
  NearNullSpace modes{count, std::min(count, block_size)};
  modes.values.resize(vectors.size() * size);
  for (int k = 0; k < count; ++k) {
    require(std::ssize(vectors[k]) == size,
            "vector {} of the near-null space has {} entries, but the matrix has {} rows", k,
            vectors[k].size(), size);
    for (std::size_t i = 0; i < vectors[k].size(); ++i) modes.values[i * count + k] = vectors[k][i];
  }
  const CoarseSolve solve = coarse_solve(
      constrained(device, joined, blocked(part, block_size), fixed, std::move(modes)), options, 3);
  return {solve.map.with_gather_scatter(joined), solve.levels, solve.waits};
}

template <class Build>
std::shared_ptr<MultigridState> built_once(const Build& build) {
  return std::make_shared<MultigridState>(build, false);
}

}  // namespace
}  // namespace solvers

Multigrid::Multigrid(int order, const Levels& levels, const MultigridOptions& options)
    : Multigrid(solvers::built_once([&] { return solvers::over_orders(order, levels, options); })) {
}

Multigrid::Multigrid(const std::vector<Level>& levels, const LinearOperator& bottom)
    : Multigrid(solvers::built_once([&] { return solvers::over_levels(levels, bottom); })) {}

Multigrid::Multigrid(const AssembledProblem& problem, const MultigridOptions& options)
    : Multigrid(solvers::built_once([&] { return solvers::over_aggregates(problem, options); })) {}

Multigrid::Multigrid(const std::shared_ptr<solvers::MultigridState>& state)
    : state_(state),
      cycle_(state->cycle().map.device(), state->cycle().map.size(),
             std::bind_front(&solvers::MultigridState::apply, state)) {
  cycle_ = cycle_.with_gather_scatter(state->cycle().map.gather_scatter());
}

void Multigrid::update() const { state_->update(); }

const std::vector<Multigrid::Summary>& Multigrid::levels() const { return state_->cycle().levels; }

}  // namespace kiln
