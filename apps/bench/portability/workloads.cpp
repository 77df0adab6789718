#include "bench/portability/workloads.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kiln::bench::workloads {
namespace {

constexpr int samples = 20'000;
constexpr int moment_count = 25;
constexpr int directions = 96;

constexpr int edge = 8;
constexpr int nodes = edge * edge * edge;

/// D' G D x for one element, where D, G and x are filled from the seeds 2, 3 and 4.
std::vector<double> plain_bk5(std::int64_t element) {
  constexpr std::array<int, 3> stride{1, edge, edge * edge};
  constexpr std::array<std::array<int, 3>, 3> factor{{{0, 1, 2}, {1, 3, 4}, {2, 4, 5}}};
  std::vector<double> y(nodes);
  for (int point = 0; point < nodes; ++point) {
    const auto along = [&](int axis, const auto& visit) {
      const int place = point / stride[axis] % edge;
      for (int m = 0; m < edge; ++m) {
        visit(point + (m - place) * stride[axis], value_at(place * edge + m, 2));
      }
    };
    for (int from = 0; from < 3; ++from) {
      double slope = 0;
      along(from, [&](int node, double d) { slope += d * value_at(element * nodes + node, 4); });
      for (int to = 0; to < 3; ++to) {
        const double flux = slope * value_at((element * 6 + factor[to][from]) * nodes + point, 3);
        along(to, [&](int node, double d) { y[node] += d * flux; });
      }
    }
  }
  return y;
}

/// The seeds of a sweep's arrays. Those of the three faces follow each other.
enum SweepSeed : std::uint8_t { cosine_seed = 2, width_seed, sigma_seed, source_seed, face_seed };

/// Sweeps one direction and group, zone by zone, and adds its fluxes to `expected`.
void plain_sweep(int n, int groups, std::int64_t unknown, Expected& expected) {
  const std::int64_t per_zone = directions * groups;
  std::array<std::vector<double>, 3> faces;
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i < n * n; ++i) {
      faces[axis].push_back(value_at(i * per_zone + unknown, face_seed + axis));
    }
  }
  for (int zone = 0; zone < n * n * n; ++zone) {
    const std::array<int, 3> at{zone % n, zone / n % n, zone / (n * n)};
    const std::array<int, 3> face{at[2] * n + at[1], at[2] * n + at[0], at[1] * n + at[0]};
    double gain = value_at(zone * per_zone + unknown, source_seed);
    double loss = value_at(zone * groups + unknown % groups, sigma_seed);
    for (int axis = 0; axis < 3; ++axis) {
      const double rate = value_at(axis * directions + unknown / groups, cosine_seed) *
                          value_at(axis * n + at[axis], width_seed);
      gain += rate * faces[axis][face[axis]];
      loss += rate;
    }
    for (int axis = 0; axis < 3; ++axis) {
      faces[axis][face[axis]] = 2 * gain / loss - faces[axis][face[axis]];
    }
    expected.add(zone * per_zone + unknown, gain / loss);
  }
}

}  // namespace

Workload stream(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(static_cast<double>(size), 16384);
  const Buffer<double> a = device.allocate<double>(n);
  Workload work{n, 24.0 * n, 2.0 * n, {{a, 1}}};
  for (const std::int64_t i : spread_over(n, samples)) {
    work.expected.add(i, value_at(i, 2) + 0.4 * value_at(i, 3));
  }
  work.bind = [n, a, b = filled(device, n, 2), c = filled(device, n, 3)](Implementation& code) {
    return code.bind(
        "triad", {{code.quotient(n, code["BLOCK"] * code["STEPS"]), 1, 1}, {code["BLOCK"], 1, 1}},
        {n, 0.4, b, c, a});
  };
  return work;
}

Workload reduction(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(static_cast<double>(size), 16384);
  const Buffer<double> result = device.allocate<double>(1);
  Workload work{n, 16.0 * n, 2.0 * n, {{result, 1}}};
  long double sum = 0;
  for (int i = 0; i < n; ++i) sum += value_at(i, 2) * value_at(i, 3);
  work.expected.add(0, static_cast<double>(sum));
  work.bind = [=, x = filled(device, n, 2), y = filled(device, n, 3)](Implementation& code) {
    const std::size_t count = code.quotient(n, code["BLOCK"] * code["STEPS"]);
    const Buffer<double> parts = device.allocate<double>(count);
    const Action first = code.bind("dot_parts", {{count, 1, 1}, {code["BLOCK"], 1, 1}},
                                   {static_cast<int>(count), x, y, parts});
    const Action second =
        code.bind("add_parts", {{1, 1, 1}, {1024, 1, 1}}, {static_cast<int>(count), parts, result});
    return [first, second] {
      first();
      second();
    };
  };
  return work;
}

Workload transpose(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::sqrt(size), 64);
  const Buffer<double> out = device.allocate<double>(n * n);
  Workload work{n * n, 16.0 * n * n, 0, {{out, 1}}};
  for (const std::int64_t i : spread_over(n * n, samples)) {
    work.expected.add(i, value_at(i % n * n + i / n, 2));
  }
  work.bind = [n, out, in = filled(device, n * n, 2)](Implementation& code) {
    const std::size_t tiles = code.quotient(n, code["TILE"]);
    code.quotient(code["TILE"], code["ROWS"]);
    return code.bind("transpose", {{tiles, tiles, 1}, {code["TILE"] / 2, code["ROWS"], 1}},
                     {n, in, out});
  };
  return work;
}

Workload matmul(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::sqrt(size), device.info().is_gpu ? 64 : 384);
  const Buffer<double> c = device.allocate<double>(n * n);
  Workload work{n * n, 24.0 * n * n, 2.0 * n * n * n, {{c, 1}}};
  for (const std::int64_t i : spread_over(n * n, samples / 10)) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += value_at(i / n * n + k, 2) * value_at(k * n + i % n, 3);
    work.expected.add(i, sum);
  }
  work.bind = [n, c, a = filled(device, n * n, 2),
               b = filled(device, n * n, 3)](Implementation& code) {
    const std::size_t runs = code.quotient(code["BN"], code["RUN"]);
    const std::size_t threads =
        code.quotient(code["BM"], code["TM"]) * code.quotient(runs, code["TN"]);
    code.quotient(n, code["BK"]);
    code.quotient(code.quotient(runs, code["TN"]), code["PANEL"]);
    const std::size_t runs_of_a = code["BM"] * code.quotient(code["BK"], code["RUN"]);
    if (code["STAGES"] == 2) code.quotient(runs_of_a, threads);
    code.quotient(code["BK"] * runs, threads);
    return code.bind(
        "matmul",
        {{code.quotient(n, code["BN"]), code.quotient(n, code["BM"]), 1}, {threads, 1, 1}},
        {n, a, b, c});
  };
  return work;
}

Workload bk5(const Device& device, std::int64_t size) {
  const int elements = nearest_multiple(static_cast<double>(size) / (6 * nodes), 1);
  const int n = elements * nodes;
  const Buffer<double> y = device.allocate<double>(n);
  Workload work{n, 64.0 * n, (12.0 * edge + 15) * n, {{y, 1}}};
  for (const std::int64_t element : spread_over(elements, samples / nodes)) {
    std::int64_t index = element * nodes;
    for (const double value : plain_bk5(element)) work.expected.add(index++, value);
  }
  work.bind = [elements, y, d = filled(device, edge * edge, 2), g = filled(device, 6 * n, 3),
               x = filled(device, n, 4)](Implementation& code) {
    return code.bind("bk5", {{static_cast<std::size_t>(elements), 1, 1}, {edge * edge, 1, 1}},
                     {elements, d, g, x, y});
  };
  return work;
}

Workload moments(const Device& device, std::int64_t size) {
  constexpr int groups = 32;
  const int zones = nearest_multiple(static_cast<double>(size) / (directions * groups),
                                     device.info().is_gpu ? 8 : 128);
  const int unknowns = zones * directions * groups;
  const int outputs = zones * moment_count * groups;
  const Buffer<double> phi = device.allocate<double>(outputs);
  Workload work{
      unknowns, 8.0 * unknowns + 16.0 * outputs, 2.0 * moment_count * unknowns, {{phi, 1}}};
  for (const std::int64_t i : spread_over(outputs, samples)) {
    const std::int64_t zone = i / (moment_count * groups);
    double sum = value_at(i, 1);
    for (int d = 0; d < directions; ++d) {
      sum += value_at(i / groups % moment_count * directions + d, 2) *
             value_at((zone * directions + d) * groups + i % groups, 3);
    }
    work.expected.add(i, sum);
  }
  work.bind = [zones, phi, ell = filled(device, moment_count * directions, 2),
               psi = filled(device, unknowns, 3)](Implementation& code) {
    code.quotient(moment_count, code["MOMENTS"]);
    code.quotient(groups, code["RUN"] * code["RUNS"]);
    code.quotient(directions, code["UNROLL"]);
    return code.bind(
        "moments",
        {{code.quotient(zones, code["ZONES"]), 1, 1}, {code["ZONES"] * groups / 2, 1, 1}},
        {zones, ell, psi, phi});
  };
  return work;
}

Workload sweep(const Device& device, std::int64_t size, int groups) {
  const int per_zone = directions * groups;
  const int n = nearest_multiple(std::cbrt(static_cast<double>(size) / per_zone), 1);
  const int unknowns = n * n * n * per_zone;
  Workload work{unknowns,
                16.0 * unknowns + 48.0 * n * n * per_zone,
                14.0 * unknowns,
                {{device.allocate<double>(unknowns), 1}}};
  for (int axis = 0; axis < 3; ++axis) {
    work.written.emplace_back(device.allocate<double>(n * n * per_zone), face_seed + axis);
  }
  for (const std::int64_t unknown : spread_over(per_zone, 6)) {
    plain_sweep(n, groups, unknown, work.expected);
  }
  std::vector<int> zones;
  std::vector<int> plane_starts{0};
  for (int plane = 0; plane <= 3 * (n - 1); ++plane) {
    for (int jk = 0; jk < n * n; ++jk) {
      const int i = plane - jk % n - jk / n;
      if (i >= 0 && i < n) zones.insert(zones.end(), {i, jk % n, jk / n});
    }
    plane_starts.push_back(static_cast<int>(zones.size() / 3));
  }
  const std::vector<Argument> arrays{device.upload(zones),
                                     filled(device, 3 * directions, cosine_seed),
                                     filled(device, 3 * n, width_seed),
                                     filled(device, n * n * n * groups, sigma_seed),
                                     filled(device, unknowns, source_seed),
                                     work.written[1].first,
                                     work.written[2].first,
                                     work.written[3].first,
                                     work.written[0].first};
  work.bind = [device, n, groups, plane_starts, arrays](Implementation& code) {
    code.quotient(groups, code["RUN"]);
    std::vector<Action> planes;
    for (std::size_t plane = 0; plane + 1 < plane_starts.size(); ++plane) {
      const int count = plane_starts[plane + 1] - plane_starts[plane];
      std::vector<Argument> arguments{n, plane_starts[plane], count};
      arguments.insert(arguments.end(), arrays.begin(), arrays.end());
      const LaunchSize shape{
          {code.quotient(directions, code["DIRECTIONS"]), static_cast<std::size_t>(count), 1},
          {code["DIRECTIONS"] * groups / 2, 1, 1}};
      planes.push_back(code.bind("sweep", shape, std::move(arguments)));
    }
    const Graph graph = device.capture([&] {
      for (const Action& plane : planes) plane();
    });
    return [graph] { graph.replay(); };
  };
  return work;
}

}  // namespace kiln::bench::workloads
