#include <map>

#include "fem/space_state.hpp"
#include "kiln/element_basis.hpp"
#include "kiln/solvers/multigrid.hpp"
#include "solvers/multigrid/hierarchy.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace solvers {
namespace {

/// A form in ever smaller spaces, each made when it is first needed.
class FormLadder {
 public:
  FormLadder(fe::Matrix a, const fe::Constraints& constraints, std::vector<fe::ElementKind> kinds)
      : a_(std::move(a)), kinds_(std::move(kinds)), constraints_{{0, constraints}} {}

  Rung rung(int index, Precision precision) {
    const fe::Constraints& top = constraints_.at(0);
    if (!constraints_.contains(index)) {
      constraints_.emplace(index, top.on(top.space().with_fields({kinds_[index]})));
    }
    const fe::Constraints& constraints = constraints_.at(index);
    const fem::SpaceState& space = constraints.space().state();
    Rung result{.order = kinds_[index].order,
                .a = matrix(index, precision).engine(),
                .fixed = {constraints.fixed().begin(), constraints.fixed().end()},
                .joined = space.joined,
                .is_continuous = kinds_[index].family == fe::Family::lagrange};
    if (top.has_axes()) result.axes = constraints;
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
    for (const auto& [key, matrix] : matrices_) matrix.update();
  }

 private:
  const fe::Matrix& matrix(int index, Precision precision) {
    if (index == 0 && precision == a_.engine().options().precision) return a_;
    const std::pair key{index, precision};
    if (!matrices_.contains(key)) {
      const fe::FunctionSpace& space = constraints_.at(index).space();
      const OperatorOptions options{precision, a_.engine().options().deterministic};
      matrices_.emplace(key,
                        (index == 0 ? a_ : for_continuous()).on(space, space, {.engine = options}));
    }
    return matrices_.at(key);
  }

  /// The jumps of continuous functions vanish, and with them what a discontinuous space needs on
  /// its interior faces.
  const fe::Matrix& for_continuous() {
    if (continuous_) return *continuous_;
    std::vector<fe::Integral> integrals = a_.form().integrals();
    const auto dropped = std::erase_if(integrals, [](const fe::Integral& integral) {
      return integral.measure.kind == fe::Measure::Kind::interior_faces;
    });
    if (kinds_[0].family == fe::Family::lagrange || dropped == 0 || integrals.empty()) return a_;
    return continuous_.emplace(fe::Form(integrals), fe::AssembleOptions{fe::Storage::nothing});
  }

  fe::Matrix a_;
  std::optional<fe::Matrix> continuous_;
  std::vector<fe::ElementKind> kinds_;
  std::map<int, fe::Constraints> constraints_;
  std::map<std::pair<int, Precision>, fe::Matrix> matrices_;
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
}  // namespace solvers

Multigrid fe::multigrid(const Matrix& a, const Constraints& constraints,
                        const MultigridOptions& options) {
  const FunctionSpace& space = constraints.space();
  require(a.trial_space() == space && a.test_space() == space,
          "multigrid needs a form whose test and trial functions are in the constraints' space");
  const Family family = space.fields().front().family;
  require(space.fields().size() == 1 && space.whole() == space &&
              (family == Family::lagrange || family == Family::discontinuous_lagrange),
          "multigrid needs a space of one field of Lagrange elements, continuous or not");
  const std::vector<ElementKind> kinds = solvers::falling_kinds(space, options);
  const auto forms = std::make_shared<solvers::FormLadder>(a, constraints, kinds);
  const solvers::Ladder ladder{static_cast<int>(kinds.size()),
                               std::bind_front(&solvers::FormLadder::rung, forms),
                               [forms] { forms->update(); }, space.mesh()};
  return Multigrid(
      std::make_shared<solvers::MultigridState>(solvers::Hierarchy(ladder, options), true));
}

}  // namespace kiln
