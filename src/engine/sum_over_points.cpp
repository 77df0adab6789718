#include <algorithm>
#include <numeric>

#include "embedded/engine.hpp"
#include "engine/ranks.hpp"
#include "kiln/operator.hpp"
#include "support/fail.hpp"

namespace kiln {

double sum_over_points(const PointFunction& function, const std::vector<Field>& inputs) {
  const auto leader = std::ranges::find_if(
      inputs, [](const Field& field) { return field.basis && field.restriction; });
  require(leader != inputs.end(), "a sum over points needs an input with a basis");
  const Space space(leader->restriction.value(), leader->basis.value());
  const PointData terms(space, 1);
  Operator(function, inputs, {stored(terms)}).apply();

  const Device& device = space.device();
  constexpr int chunk = 2048;
  const int threads = device.info().is_gpu ? 256 : 1;
  const std::size_t count = terms.restriction.size();
  const auto sums = device.allocate<double>((count + chunk - 1) / chunk);
  device.build(Source("kiln/sum.okl", embedded::sum_okl), "sum_chunks",
               {.defines = {{"THREADS", threads}, {"EACH", chunk / threads}}})(count, terms.values,
                                                                               sums);
  const std::vector<double> parts = sums.download();
  return engine::comm_of(inputs).sum(
      static_cast<double>(std::accumulate(parts.begin(), parts.end(), 0.0L)));
}

}  // namespace kiln
