#include "bench/ceed/baseline.hpp"

#include <algorithm>

#include "bench/measure/check.hpp"

namespace kiln::bench {

Renumbering by_first_use(const Nodes& nodes) {
  Renumbering number(nodes.count, -1);
  std::int32_t next = 0;
  for (const std::int32_t node : nodes.of_elements) {
    if (number[node] < 0) number[node] = next++;
  }
  return number;
}

Renumbering lexicographic(const Nodes& nodes, int order, std::span<const std::int64_t> box) {
  const std::int64_t row = box[0] * order + 1;
  const std::int64_t plane = row * (box[1] * order + 1);
  std::vector<std::int64_t> from_corner(nodes.per_element);
  for (int n = 0, side = order + 1; n < std::ssize(from_corner); ++n) {
    from_corner[n] = n % side + n / side % side * row + n / (side * side) * plane;
  }
  Renumbering number(nodes.count);
  auto node = nodes.of_elements.begin();
  for (std::int64_t e = 0; node != nodes.of_elements.end(); ++e) {
    const std::int64_t corner =
        order * (e % box[0] + e / box[0] % box[1] * row + e / (box[0] * box[1]) * plane);
    for (const std::int64_t offset : from_corner) {
      number[*node++] = static_cast<std::int32_t>(corner + offset);
    }
  }
  return number;
}

CeedBaseline::CeedBaseline(const LibCeed& libceed, const Nodes& nodes)
    : ceed_(libceed),
      resource_(libceed.resource),
      nodes_(nodes),
      fixed_(nodes.fixed.begin(), nodes.fixed.end()) {}

void CeedBaseline::add(const std::string& name, const Renumbering& number,
                       std::span<const double> input,
                       const std::function<Handle(const Handle&)>& make) {
  std::vector<Candidate> ways{{name, number, {1, 1}}};
  if (nodes_.components > 1) {
    ways = {{name + ", interleaved", number, {nodes_.components, 1}},
            {name + ", by component", number, {1, nodes_.count}}};
  }
  for (Candidate& way : ways) {
    std::vector<std::int32_t> offsets(nodes_.of_elements.size());
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] = static_cast<std::int32_t>(way.layout(number[nodes_.of_elements[i]], 0));
    }
    std::vector<double> renumbered(input.size());
    for (std::int32_t node = 0; node < nodes_.count; ++node) {
      for (int c = 0; c < nodes_.components; ++c) {
        renumbered[way.layout(number[node], c)] = input[nodes_.layout(node, c)];
      }
    }
    way.op = make(ceed_.restriction(nodes_.per_element, nodes_.components,
                                    way.layout.component_stride, input.size(), offsets));
    way.input = ceed_.vector(renumbered);
    way.output = ceed_.vector(input.size());
    // On a GPU the first apply compiles, which is better done now, beside other cases' set-up.
    if (resource_.starts_with("/gpu")) ceed_.apply(way.op, way.input, way.output);
    candidates_.push_back(std::move(way));
  }
}

double CeedBaseline::error(const Candidate& candidate, std::span<const double> output) const {
  const double* values = nullptr;
  ceed_.call("CeedVectorGetArrayRead", candidate.output.get(), CeedContext::host_memory, &values);
  RelativeError distance;
  for (std::int32_t node = 0; node < nodes_.count; ++node) {
    if (!fixed_.empty() && fixed_[node] != 0) continue;
    for (int c = 0; c < nodes_.components; ++c) {
      distance.add(output[nodes_.layout(node, c)],
                   values[candidate.layout(candidate.number[node], c)]);
    }
  }
  ceed_.call("CeedVectorRestoreArrayRead", candidate.output.get(), &values);
  return distance.value();
}

Stopwatch CeedBaseline::stopwatch() const {
  for (const std::string runtime : {"cuda", "hip"}) {
    if (resource_.starts_with("/gpu/" + runtime)) {
      return default_stream_stopwatch(ceed_.library(), runtime);
    }
  }
  return host_seconds;
}

void CeedBaseline::apply_once() const {
  const Candidate& first = candidates_.front();
  stopwatch()([&] { ceed_.apply(first.op, first.input, first.output); });
}

Baseline CeedBaseline::measure(std::span<const double> output, int trials) {
  std::vector<Baseline> timings;
  for (Candidate& candidate : candidates_) {
    const Action apply = [&] { ceed_.apply(candidate.op, candidate.input, candidate.output); };
    timings.push_back({.name = "libCEED " + resource_,
                       .setting = candidate.name,
                       .time = time_calls(stopwatch(), apply, trials)});
    candidate.op.reset();  // On a CPU it holds a second copy of the point data.
  }
  const auto best = std::min_element(timings.begin(), timings.end(), [](auto& a, auto& b) {
    return a.time.median < b.time.median;
  });
  best->error = error(candidates_[best - timings.begin()], output);
  return *best;
}

}  // namespace kiln::bench
