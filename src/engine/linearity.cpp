// The trial that keeps a nonlinear operator from being taken for a matrix.
#include <algorithm>
#include <cmath>
#include <random>

#include "engine/operator_state.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace kiln::engine {

// Scaling by -2 is exact, so only the order of sums can part A(-2 x) from -2 A(x).
void OperatorState::check_linear() {
  const Definition& all = definition();
  const bool writes_elsewhere =
      all.function.writes_context || !std::ranges::all_of(all.out.fields, &Field::is_active);
  if (is_linear_ || writes_elsewhere || all.in.active_size == 0 ||
      detail::recording(*detail::Access::state(all.device)->hardware) != nullptr) {
    return;
  }
  std::vector<double> x(all.in.active_size);
  std::minstd_rand engine(1);
  std::ranges::generate(x, [&] { return static_cast<double>(engine()) * 0x1p-30 - 1; });
  const Memory y = allocate_reals(all.device, all.out.active_size, all.precision);
  const auto image = [&] {
    run(upload_reals(all.device, x, all.precision), y, Update::overwrite);
    return download_reals(y);
  };
  const std::vector<double> once = image();
  for (double& entry : x) entry *= -2;
  const std::vector<double> twice = image();

  double largest = 0;
  double defect = 0;
  for (std::size_t i = 0; i < once.size(); ++i) {
    if (std::isfinite(once[i])) largest = std::max(largest, std::abs(once[i]));
    if (std::isfinite(once[i]) != std::isfinite(twice[i])) defect = INFINITY;
    defect = std::max(defect, std::abs(twice[i] + 2 * once[i]));
  }
  require(
      defect <= (all.precision == Precision::fp64 ? 1e-10 : 1e-4) * largest,
      "'{}' is not linear in its active inputs, so its operator has no matrix; `linearize` gives "
      "the Jacobian, and a load belongs in a vector of its own",
      all.function.name);
  is_linear_ = true;
}

}  // namespace kiln::engine
