#include "solvers/multigrid/cycle.hpp"

#include "engine/reals.hpp"
#include "la/unknowns.hpp"
#include "solvers/multigrid/smoother.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {

LinearOperator in_precision(const LinearOperator& map, Precision precision) {
  if (map.precision() == precision) return map;
  const auto size = static_cast<std::int64_t>(map.size());
  const SmootherKernels kernels(map.device(), Precision::fp32);
  const bool widens = precision == Precision::fp32;
  const auto apply = [map, size, enter = widens ? kernels.widen : kernels.narrow,
                      leave = widens ? kernels.narrow : kernels.widen,
                      groups = la::group_count(map.device(), size), own_b = map.allocate_vector(),
                      own_x = map.allocate_vector()](const Memory& b, const Memory& x) {
    enter(size, groups, nullptr, b, own_b);
    map.apply(own_b, own_x);
    leave(size, groups, nullptr, own_x, x);
  };
  return LinearOperator(map.device(), size, apply, precision)
      .with_gather_scatter(map.gather_scatter());
}

LinearOperator entrance(const Cycle& cycle) {
  const LinearOperator& map = cycle.map;
  const Device& device = map.device();
  const bool is_replayed = !cycle.waits && device.info().is_gpu && la::comm_of(map).size() == 1;
  if (!is_replayed && map.precision() == Precision::fp64) return map;

  const auto size = static_cast<std::int64_t>(map.size());
  const Memory b = map.allocate_vector(), x = map.allocate_vector();
  std::function<void()> run = [map, b, x] { map.apply(b, x); };
  if (is_replayed) {
    b.zero();
    run();  // Builds what has not been built, which a capture must not.
    run = [graph = device.capture(run)] { graph.replay(); };
  }
  const SmootherKernels kernels(device, map.precision());
  const int groups = la::group_count(device, size);
  const auto on_doubles = [&](const LinearOperator::Apply& apply) {
    return LinearOperator(device, size, apply).with_gather_scatter(map.gather_scatter());
  };
  const auto unknowns = std::make_shared<la::Unknowns>(
      on_doubles([](const Memory&, const Memory&) {}), std::span<const std::int32_t>());
  return on_doubles([unknowns, kernels, run, b, x, size, groups,
                     squares = device.allocate<double>(1)](const Memory& r, const Memory& z) {
    unknowns->dots(r, {&r, 1}, squares);
    kernels.narrow(size, groups, squares, r, b);
    run();
    kernels.widen(size, groups, squares, x, z);
  });
}

MultigridState::MultigridState(std::function<Cycle()> build, bool follows)
    : cycle_(build()), device_(cycle().map.device()) {
  cycle_->map = entrance(*cycle_);
  if (follows) build_ = std::move(build);
}

void MultigridState::update() {
  require(static_cast<bool>(build_),
          "only a cycle from fe::multigrid can be updated; make this one anew");
  const auto turn = turns_.take(device_.value());
  cycle_.reset();
  Cycle fresh = build_();
  fresh.map = entrance(fresh);
  cycle_ = std::move(fresh);
}

void MultigridState::apply(const Memory& r, const Memory& z) {
  const auto turn = turns_.take(device_.value());
  require(cycle_.has_value(), "this multigrid cycle has failed to update");
  cycle_->map.apply(r, z);
}

}  // namespace kiln::solvers
