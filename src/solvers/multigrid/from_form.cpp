#include "solvers/multigrid/from_form.hpp"

#include "fem/assembly/moved_form.hpp"
#include "fem/space_state.hpp"
#include "kiln/engine/element_basis.hpp"
#include "solvers/multigrid/hierarchy.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace solvers {
namespace {

/// Whether a GPU spends the time of a cycle on launches, so that a kernel fewer to build is worth
/// more than a faster one.
bool is_small_for_gpu(const fe::FunctionSpace& space) {
  return space.device().info().is_gpu && space.size() < 100'000;
}

/// The jumps of continuous functions vanish, and with them what a discontinuous space needs on its
/// interior faces.
fe::Form without_jumps(const fe::Form& form) {
  std::vector<fe::Integral> integrals = form.integrals();
  std::erase_if(integrals, [](const fe::Integral& integral) {
    return integral.measure.kind == fe::Measure::Kind::interior_faces;
  });
  return integrals.empty() ? form : fe::Form(integrals);
}

/// A form in ever smaller spaces, each made when it is first needed. Threads may ask for different
/// rungs side by side.
class FormLadder {
 public:
  FormLadder(AwaitedMatrix a, fe::Constraints constraints, std::vector<fe::ElementKind> kinds)
      : a_(std::move(a)),
        top_(std::move(constraints)),
        kinds_(std::move(kinds)),
        made_(kinds_.size()) {}

  Rung rung(int index, Precision precision) {
    std::optional<fe::Constraints>& own = made_[index].constraints;
    if (!own) own = index == 0 ? top_ : top_.on(top_.space().with_fields({kinds_[index]}));
    const fe::Constraints& constraints = *own;
    const fem::SpaceState& space = constraints.space().state();
    Rung result{.order = kinds_[index].order,
                .a = matrix(index, constraints.space(), precision).engine(),
                .fixed = {constraints.fixed().begin(), constraints.fixed().end()},
                .joined = space.joined,
                .is_continuous = kinds_[index].family == fe::Family::lagrange};
    if (top_.has_axes()) result.axes = constraints;
    const std::span<const ElementBlock> blocks = space.mesh().blocks();
    for (int block = 0; block < std::ssize(blocks); ++block) {
      result.cells.push_back({space.restriction(0, block), space.element(0, blocks[block].shape)});
    }
    const auto& [restriction, element] = result.cells.front();
    if (blocks.size() == 1 && element.cell().is_tensor()) {
      result.tensor.emplace(restriction,
                            fe::to_basis(element, fe::quadrature(element.cell().type, 1)));
    }
    return result;
  }

  void update() const {
    for (const Made& made : made_) {
      if (made.matrix) made.matrix->update();
    }
  }

 private:
  struct Made {
    std::optional<fe::Constraints> constraints;
    std::optional<fe::Matrix> matrix;
  };

  fe::Matrix matrix(int index, const fe::FunctionSpace& space, Precision precision) {
    std::optional<fe::Matrix>& made = made_[index].matrix;
    if (made && made->engine().options().precision == precision) return *made;
    made.reset();
    if (index == 0 && precision == a_.options.precision) return a_.get();
    OperatorOptions options{precision, a_.options.deterministic};
    // The lowest rung is only assembled. Unfused, that takes one small kernel, and not three.
    if (index + 1 == std::ssize(kinds_) && is_small_for_gpu(top_.space())) {
      options.tuning.schedule = Schedule::unfused;
    }
    const bool has_jumps = index == 0 || kinds_[0].family == fe::Family::lagrange;
    return made.emplace(fem::moved_form(has_jumps ? a_.form : without_jumps(a_.form), space, space),
                        fe::AssembleOptions{.engine = options});
  }

  AwaitedMatrix a_;
  fe::Constraints top_;
  std::vector<fe::ElementKind> kinds_;
  std::vector<Made> made_;
};

/// Discontinuous to continuous, and then down the orders.
std::vector<fe::ElementKind> falling_kinds(const fe::FunctionSpace& space,
                                           const MultigridOptions& options) {
  const fe::ElementKind& top = space.fields().front();
  std::vector<fe::ElementKind> kinds;
  if (top.family != fe::Family::lagrange) kinds.push_back(top);
  if (top.order == 0) return kinds;
  const bool is_tensor = std::ranges::all_of(space.mesh().blocks(), [](const ElementBlock& block) {
    return fe::reference_cell(block.shape).is_tensor();
  });
  for (const int order : falling_orders(top.order, is_tensor, options)) {
    kinds.push_back(fe::lagrange(order, top.shape));
  }
  return kinds;
}

}  // namespace

Multigrid multigrid_of(AwaitedMatrix a, const fe::Constraints& constraints,
                       MultigridOptions options) {
  const fe::FunctionSpace& space = constraints.space();
  const fe::Family family = space.fields().front().family;
  require(space.fields().size() == 1 && space.whole() == space &&
              (family == fe::Family::lagrange || family == fe::Family::discontinuous_lagrange),
          "multigrid needs a space of one field of Lagrange elements, continuous or not");
  // The matrix itself is then the top level.
  if (!options.precision && is_small_for_gpu(space)) options.precision = Precision::fp64;
  const std::vector<fe::ElementKind> kinds = falling_kinds(space, options);
  const auto forms = std::make_shared<FormLadder>(std::move(a), constraints, kinds);
  const Ladder ladder{static_cast<int>(kinds.size()), std::bind_front(&FormLadder::rung, forms),
                      [forms] { forms->update(); },   space.mesh(),
                      Tasks(space.mesh().comm()),     is_small_for_gpu(space)};
  return Multigrid(std::make_shared<MultigridState>(Hierarchy(ladder, options), true));
}

}  // namespace solvers

Multigrid fe::multigrid(const Matrix& a, const Constraints& constraints,
                        const MultigridOptions& options) {
  require(a.trial_space() == constraints.space() && a.test_space() == constraints.space(),
          "multigrid needs a form whose test and trial functions are in the constraints' space");
  return solvers::multigrid_of({a.form(), a.engine().options(), [a] { return a; }}, constraints,
                               options);
}

}  // namespace kiln
