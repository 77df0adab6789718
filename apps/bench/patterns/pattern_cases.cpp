#include "bench/patterns/pattern_cases.hpp"

#include <algorithm>
#include <cmath>

#include "embedded/bench.hpp"
#include "kiln/patterns.hpp"

namespace kiln::bench {
namespace {

constexpr int samples = 2000;
/// A whole number of any native version's blocks.
constexpr int vector_unit = 16384;

using Vector = View<double>;

/// A row-major view of `filled`'s values.
template <class... Extents>
View<double, sizeof...(Extents)> values(const Device& device, const char* label, unsigned seed,
                                        Extents... extents) {
  return View<double, sizeof...(Extents)>::wrap(filled(device, (Index{1} * ... * extents), seed),
                                                label, {extents...});
}

template <int Rank>
Workload writing(const View<double, Rank>& output, std::int64_t size, double bytes_each,
                 double flops_each) {
  const auto entries = static_cast<double>(size);
  return {
      size, bytes_each * entries, flops_each * entries, {{Buffer<double>(output.memory()), 99}}};
}

PatternWork triad(const Device& device, std::int64_t size, bool is_box) {
  const int n = nearest_multiple(static_cast<double>(size), vector_unit);
  const Vector a = values(device, "a", 0, n), b = values(device, "b", 1, n),
               c = values(device, "c", 2, n);
  const double s = 3;
  Workload work = writing(a, n, 24, 2);
  for (const Index i : spread_over(n, samples))
    work.expected.add(i, value_at(i, 1) + s * value_at(i, 2));
  work.bind = [=](Implementation& code) {
    return code.bind(
        "triad", {{code.quotient(n, code["BLOCK"] * code["STEPS"]), 1, 1}, {code["BLOCK"], 1, 1}},
        {n, s, b.memory(), c.memory(), a.memory()});
  };
  if (!is_box) {
    return {work, [=] {
              parallel_for(n, KILN_LAMBDA((a, b, c, s), (int i) { a(i) = b(i) + s * c(i); }));
            }};
  }
  const View<double, 3>::Extents shape{n / vector_unit, 64, 256};
  const auto x = View<double, 3>::wrap(a.memory(), "a", shape),
             y = View<double, 3>::wrap(b.memory(), "b", shape),
             z = View<double, 3>::wrap(c.memory(), "c", shape);
  return {work, [=] {
            parallel_for(Box(shape[0], shape[1], shape[2]),
                         KILN_LAMBDA((x, y, z, s), (int i, int j, int k) {
                           x(i, j, k) = y(i, j, k) + s * z(i, j, k);
                         }));
          }};
}

PatternWork stencil(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::cbrt(static_cast<double>(size)), 8);
  const auto u = values(device, "u", 1, n, n, n), v = values(device, "v", 0, n, n, n);
  Workload work = writing(v, v.size(), 16, 7);
  const Index m = n - 2;
  for (const Index place : spread_over(m * m * m, samples)) {
    const Index at = u.offset(1 + place / m / m, 1 + place / m % m, 1 + place % m);
    double sum = -6 * value_at(at, 1);
    for (int d = 0; d < 3; ++d)
      sum += value_at(at - u.stride(d), 1) + value_at(at + u.stride(d), 1);
    work.expected.add(at, sum);
  }
  work.bind = [=](Implementation& code) {
    const auto parts = [&](std::size_t count, const char* macro) {
      return (count + code[macro] - 1) / code[macro];
    };
    return code.bind("stencil",
                     {{parts(n, "WIDTH"), parts(m, "ROWS"), parts(m, "STEPS")},
                      {code["WIDTH"], code["ROWS"], 1}},
                     {n, u.memory(), v.memory()});
  };
  return {work, [=] {
            parallel_for(
                Box({1, 1, 1}, {n - 1, n - 1, n - 1}), KILN_LAMBDA((u, v), (int i, int j, int k) {
                  v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                               u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k);
                }));
          }};
}

PatternWork transpose(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::sqrt(static_cast<double>(size)), 64);
  const auto a = values(device, "a", 1, n, n), b = values(device, "b", 0, n, n);
  Workload work = writing(b, b.size(), 16, 0);
  for (const Index at : spread_over(b.size(), samples))
    work.expected.add(at, value_at(a.offset(at % n, at / n), 1));
  work.bind = [=](Implementation& code) {
    const std::size_t tiles = code.quotient(n, code["TILE"]);
    return code.bind("transpose", {{tiles, tiles, 1}, {code["TILE"] / 2, code["ROWS"], 1}},
                     {n, a.memory(), b.memory()});
  };
  return {work, [=] {
            parallel_for(Box(n, n), KILN_LAMBDA((a, b), (int i, int j) { b(j, i) = a(i, j); }));
          }};
}

PatternWork dot(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(static_cast<double>(size), vector_unit);
  const Vector x = values(device, "x", 1, n), y = values(device, "y", 2, n);
  const View<double, 0> result(device, "result");
  Workload work = writing(result, n, 16, 2);
  long double exact = 0;
  for (int i = 0; i < n; ++i) exact += value_at(i, 1) * value_at(i, 2);
  work.expected.add(0, static_cast<double>(exact));
  work.bind = [=](Implementation& code) -> Action {
    const std::size_t count = code.quotient(n, code["BLOCK"] * code["STEPS"]);
    const Buffer<double> parts = device.allocate<double>(count);
    const Action first = code.bind("dot_parts", {{count, 1, 1}, {code["BLOCK"], 1, 1}},
                                   {static_cast<int>(count), x.memory(), y.memory(), parts});
    const Action second = code.bind("add_parts", {{1, 1, 1}, {1024, 1, 1}},
                                    {static_cast<int>(count), parts, result.memory()});
    return [=] { first(), second(); };
  };
  return {work, [=] {
            parallel_reduce(n, Sum<double>(),
                            KILN_LAMBDA((x, y), (int i, double& sum) { sum += x(i) * y(i); }),
                            result);
          }};
}

PatternWork scan(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(static_cast<double>(size), vector_unit);
  const Vector x = values(device, "x", 1, n), y = values(device, "y", 0, n);
  const View<double, 0> total(device, "total");
  Workload work = writing(y, n, 16, 1);
  long double exact = 0;
  Index next = 0;
  for (const Index i : spread_over(n, samples)) {
    while (next <= i) exact += value_at(next++, 1);
    work.expected.add(i, static_cast<double>(exact));
  }
  work.bind = [=](Implementation& code) -> Action {
    const bool is_gpu = device.info().is_gpu;
    const std::size_t tiles = code.quotient(n, 2 * code["BLOCK"] * code["STEPS"]);
    const Buffer<double> status =
        device.allocate<double>(is_gpu ? 2 * tiles : 16 * device.info().compute_units);
    const Action call = code.bind("scan", {{tiles, 1, 1}, {code["BLOCK"], 1, 1}},
                                  {n, x.memory(), y.memory(), status});
    return is_gpu ? Action([=] { status.zero(), call(); }) : call;
  };
  return {work, [=] {
            parallel_scan(n, Sum<double>(),
                          KILN_LAMBDA((x, y),
                                      (int i, double& partial, bool is_final) {
                                        partial += x(i);
                                        if (is_final) y(i) = partial;
                                      }),
                          total);
          }};
}

PatternWork matvec(const Device& device, std::int64_t size) {
  const int n = nearest_multiple(std::sqrt(static_cast<double>(size)), 64);
  const auto a = values(device, "a", 1, n, n);
  const Vector x = values(device, "x", 2, n), y = values(device, "y", 0, n);
  Workload work = writing(y, a.size(), 8, 2);
  for (const Index row : spread_over(n, 100)) {
    double sum = 0;
    for (int j = 0; j < n; ++j) sum += value_at(a.offset(row, j), 1) * value_at(j, 2);
    work.expected.add(row, sum);
  }
  work.bind = [=](Implementation& code) {
    return code.bind("matvec",
                     {{code.quotient(n, code["ROWS"]), 1, 1}, {code["WIDTH"], code["ROWS"], 1}},
                     {n, a.memory(), x.memory(), y.memory()});
  };
  return {work, [=] {
            parallel_for(Teams(n), KILN_LAMBDA((a, x, y, n), (const Team& team) {
                           const int row = team.league_rank();
                           const double total = parallel_reduce(
                               TeamThreadRange(team, n), Sum<double>(),
                               [&](int j, double& sum) { sum += a(row, j) * x(j); });
                           single(PerTeam(team), [&] { y(row) = total; });
                         }));
          }};
}

}  // namespace

std::vector<PatternCase> pattern_cases() {
  using namespace embedded;
  const NativeVersion gpu_triad{
      stream_cu, {"BLOCK=256 STEPS=2", "BLOCK=1024 STEPS=2", "BLOCK=256 STEPS=4"}, 1 << 26};
  const NativeVersion cpu_triad{stream_cpp, {""}, 1 << 25};
  return {
      {"triad", [](const Device& device, std::int64_t size) { return triad(device, size, false); },
       gpu_triad, cpu_triad},
      {"triad-box",
       [](const Device& device, std::int64_t size) { return triad(device, size, true); }, gpu_triad,
       cpu_triad},
      {"stencil",
       stencil,
       {stencil_cu,
        {"WIDTH=64 ROWS=4 STEPS=2", "WIDTH=64 ROWS=4 STEPS=4", "WIDTH=128 ROWS=2 STEPS=2",
         "WIDTH=64 ROWS=4 STEPS=8"},
        1 << 27},
       {stencil_cpp,
        {"ROWS=16 STEPS=40", "ROWS=40 STEPS=40", "ROWS=80 STEPS=20", "ROWS=1024 STEPS=1"},
        320 * 320 * 320}},
      {"transpose",
       transpose,
       {transpose_cu, {"TILE=32 ROWS=16", "TILE=32 ROWS=8", "TILE=64 ROWS=16"}, 8256 * 8256},
       {transpose_cpp,
        {"TILE=64 ROWS=8 AHEAD=0", "TILE=64 ROWS=8 AHEAD=32", "TILE=64 ROWS=16 AHEAD=16",
         "TILE=64 ROWS=32 AHEAD=32"},
        4160 * 4160}},
      {"dot",
       dot,
       {reduction_cu, {"BLOCK=512 STEPS=16", "BLOCK=256 STEPS=16", "BLOCK=256 STEPS=32"}, 1 << 26},
       {reduction_cpp, {"BLOCK=16 STEPS=512", "BLOCK=32 STEPS=512"}, 1 << 25}},
      {"scan",
       scan,
       {scan_cu,
        {"BLOCK=256 STEPS=8", "BLOCK=512 STEPS=8", "BLOCK=256 STEPS=16", "BLOCK=128 STEPS=16",
         "BLOCK=128 STEPS=32"},
        1 << 26},
       {scan_cpp, {"CHUNK=16384", "CHUNK=65536"}, 1 << 25}},
      {"matvec",
       matvec,
       {matvec_cu,
        {"WIDTH=32 ROWS=8", "WIDTH=128 ROWS=1", "WIDTH=256 ROWS=1", "WIDTH=128 ROWS=4"},
        8192 * 8192},
       {matvec_cpp, {"STEPS=2", "STEPS=4"}, 6144 * 6144}}};
}

}  // namespace kiln::bench
