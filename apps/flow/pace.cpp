#include "flow/pace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "flow/incompressible.hpp"

namespace kiln::flow {

double Pace::next(const Pacing& pacing, double time, double rate,
                  const std::function<double(double)>& drive) {
  constexpr double highest_cfl = 20, collapse = 1e-4, rounding = 1e-6;
  if (!std::isfinite(rate)) throw BlownUp("the velocity is no longer finite");
  double first = pacing.step / 4;
  if (pacing.step > 0) {
    held = pacing.step;
    if (held * rate > highest_cfl) {
      throw BlownUp(fmt::format("the CFL number of --dt {:g} is {:.3g}", held, held * rate));
    }
  } else {
    const double longest = pacing.longest > 0 ? pacing.longest : pacing.end_time / 200;
    const double wanted = std::min(pacing.cfl / rate, longest);
    if (pacing.cfl < collapse * longest_taken * rate) {
      throw BlownUp(fmt::format("the flow has sped up until its step fell from {:.3g} to {:.3g}",
                                longest_taken, wanted));
    }
    if (held > std::min(1.2 * wanted, longest) || held < 0.7 * wanted) held = wanted;
    first = std::min(held / 8, longest / 1024);
  }
  double step = std::min({held, std::max(time, first), last > 0 ? 2 * last : held});
  if (step > (1 - rounding) * held) step = held;
  if (pacing.step == 0) {
    // The flow does not show how fast it is about to be, so a step at most doubles what drives it.
    strongest = std::max(strongest, drive(time));
    while (step > first && drive(std::min(time + step, pacing.end_time)) > 2.01 * strongest)
      step /= 2;
  }
  const double left = pacing.end_time - time;
  if (left <= rounding * std::min(step, pacing.end_time)) return 0;
  // Two equal steps end the run, since a very short one would give a poor pressure.
  const double steps = std::max(1.0, std::ceil(left / step - rounding));
  return steps <= 2 && std::abs(left / steps - step) > rounding * step ? left / steps : step;
}

}  // namespace kiln::flow
