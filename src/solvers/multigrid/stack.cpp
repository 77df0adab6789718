#include "solvers/multigrid/stack.hpp"

#include <cmath>

#include "kiln/la/algebra.hpp"
#include "solvers/multigrid/line_solver.hpp"
#include "solvers/multigrid/needles.hpp"

namespace kiln::solvers {

Stack::Stack(const Ladder& ladder, Base base, Precision precision, Transfers& transfers)
    : ladder_(ladder), base_(std::move(base)), precision_(precision), known_(transfers) {
  const int count = ladder.count - 1;
  const Tasks& tasks = ladder.tasks;
  for (int i = 0; i < count; ++i) {
    levels_.push_back(tasks.start([this, i] { return make_level(i); }));
  }
  for (int i = -1; i < count; ++i) {
    transfers_.push_back(tasks.start([this, i] { return make_transfer(i); }));
  }
  for (int i = 0; i < count; ++i) {
    smoothings_.push_back(tasks.start([this, i] { return make_smoothing(i); }));
  }
}

Stack::Level Stack::make_level(int index) const {
  Level level{ladder_.rung(index, precision_)};
  Rung& rung = level.rung;
  if (ladder_.spares_builds) rung.a.prepare({.diagonal = true});  // It is seldom modal.
  const bool can_be_modal = rung.tensor && rung.order > 1 && rung.is_continuous && !rung.axes &&
                            has_modal_form(rung.a, rung.tensor->basis().nodes());
  if (rung.joined.comm().total(can_be_modal ? 0 : 1) == 0 && plan().is_modal) {
    level.functions = modal_functions(rung.tensor.value().basis().nodes(), plan().decay);
    rung.a = in_basis(rung.a, *level.functions);
  }
  rung.a.prepare({.diagonal = true});
  return level;
}

std::optional<LinearOperator> Stack::make_transfer(int index) const {
  const Level& fine = levels_[std::max(index, 0)].get();
  if (index < 0 && !fine.functions) return std::nullopt;
  const Level coarse =
      index + 1 < std::ssize(levels_) ? levels_[index + 1].get() : Level{base_.lowest.get()};
  const std::tuple key{index, precision_, fine.functions || coarse.functions ? plan().decay : 0};
  std::unique_lock lock(known_.mutex);
  if (known_.known.contains(key)) return known_.known.at(key);
  lock.unlock();
  const LinearOperator made = interpolation(coarse.rung, coarse.functions, fine.rung,
                                            index < 0 ? Functions() : fine.functions, precision_);
  lock.lock();
  return known_.known.emplace(key, made).first->second;
}

Stack::Smoothing Stack::make_smoothing(int index) const {
  const auto& [rung, functions] = levels_[index].get();
  const Survey& cells = plan().cells;
  const bool is_surveyed = rung.order > 1 && rung.is_continuous && !rung.axes &&
                           rung.a.parts().size() == cells.parts.size();
  const bool has_lines = is_surveyed && plan().has_lines;
  const bool has_needles = is_surveyed && plan().has_needles && functions;
  Relaxation relaxation{.touches_fixed = rung.axes.has_value()};
  if (has_lines || has_needles) {
    const Surroundings around(rung, cells);
    if (has_lines) relaxation.more = line_solver(rung, functions, cells, around);
    if (has_needles) {
      const LinearOperator needles = needle_smoother(rung, functions, cells, around);
      relaxation.more = has_lines ? *relaxation.more + needles : needles;
    }
  }
  return {Smoother(rung.matrix(), rung.fixed, relaxation), has_lines, has_needles};
}

std::optional<Cycle> Stack::on(const CoarseSolve& bottom, int degree) const {
  // Where nothing overlaps, this starts all builds before any is waited for.
  for (const auto& level : levels_) level.get();
  for (const auto& transfer : transfers_) transfer.get();

  Cycle cycle{in_precision(bottom.map, precision_), bottom.levels, bottom.waits};
  double roughness = 0;
  for (std::size_t i = levels_.size(); i-- > 0;) {
    const auto& [rung, functions] = levels_[i].get();
    const auto& [smoother, has_lines, has_needles] = smoothings_[i].get();
    const double eigenvalue = smoother.largest_eigenvalue();
    if (precision_ == Precision::fp32 && !(smoother.is_in_range() && std::isfinite(eigenvalue))) {
      return std::nullopt;
    }
    if (roughness == 0) roughness = eigenvalue;
    const int steps = degree > 0 ? degree : plan().degree(rung, i == 0, roughness);
    cycle.map = smoother.cycle(steps, transfers_[i + 1].get().value(), cycle.map);
    cycle.levels.insert(
        cycle.levels.begin(),
        {rung.order, rung.solver_joined().count_unknowns(rung.a.output_size()), precision_, steps,
         eigenvalue, functions.has_value(), has_lines, has_needles});
  }
  if (const std::optional<LinearOperator>& leave = transfers_.front().get()) {
    cycle.map = *leave * (cycle.map * leave->transposed());
  }
  return cycle;
}

}  // namespace kiln::solvers
