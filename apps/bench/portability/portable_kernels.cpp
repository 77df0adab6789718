#include "bench/portability/portable_kernels.hpp"

#include <fmt/core.h>

#include "bench/portability/workloads.hpp"
#include "cli/text.hpp"
#include "embedded/apps.hpp"
#include "embedded/bench.hpp"

namespace kiln::bench {
namespace {

/// Settings from the macros' names, and their values in each.
Settings table(std::string_view macros, std::initializer_list<std::string_view> rows) {
  const std::vector<std::string> names = cli::split(macros, ' ');
  Settings settings;
  for (const std::string_view row : rows) {
    const std::vector<std::string> values = cli::split(row, ' ');
    std::string& setting = settings.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) {
      setting += fmt::format("{}{}={}", i == 0 ? "" : " ", names[i], values.at(i));
    }
  }
  return settings;
}

using namespace embedded;

PortableKernel stream() {
  constexpr const char* macros = "BLOCK STEPS";
  return {"stream",
          "",
          workloads::stream,
          stream_okl,
          {1 << 26, table(macros, {"256 1", "256 2"}), stream_cu,
           table(macros, {"256 2", "1024 2", "256 4"})},
          {1 << 25, table(macros, {"4096 1"}), stream_cpp, {""}}};
}

PortableKernel reduction() {
  const Settings gpu = table("BLOCK STEPS", {"512 16", "256 16", "256 32"});
  const Settings cpu = table("BLOCK STEPS", {"16 512", "32 512", "32 8"});
  return {"reduction",
          "",
          workloads::reduction,
          reduction_okl,
          {1 << 26, gpu, reduction_cu, gpu},
          {1 << 25, cpu, reduction_cpp, cpu}};
}

PortableKernel transpose() {
  constexpr const char* macros = "TILE ROWS AHEAD STRIPS";
  return {"transpose",
          "",
          workloads::transpose,
          transpose_okl,
          {8256 * 8256, table(macros, {"32 8 0 0", "64 8 0 0", "64 16 0 0"}), transpose_cu,
           table("TILE ROWS", {"32 16", "32 8", "64 16"})},
          {4160 * 4160, table(macros, {"8 8 8 8", "8 8 32 0", "32 32 32 0"}), transpose_cpp,
           table("TILE ROWS AHEAD", {"64 8 0", "64 8 32", "64 16 16", "64 32 32"})}};
}

PortableKernel matmul() {
  constexpr const char* macros = "BM BN BK TM TN RUN PANEL UNROLL GROUPS STAGES";
  return {"matmul",
          "",
          workloads::matmul,
          matmul_okl,
          {3840 * 3840, table(macros, {"64 64 16 8 4 2 8 16 4 2", "64 128 16 8 4 2 16 16 2 2"}),
           matmul_cu, table("BM BN BK TM TN GROUPS", {"64 64 16 8 8 4", "64 128 8 8 8 2"})},
          {1536 * 1536,
           table(macros, {"384 192 192 6 2 LANES 1 4 1 1", "384 192 192 6 4 LANES 1 2 1 1",
                          "384 128 192 6 4 LANES 1 2 1 1", "192 384 192 6 4 LANES 1 2 1 1",
                          "384 192 384 6 4 LANES 1 2 1 1", "384 192 192 8 3 LANES 1 2 1 1"}),
           matmul_cpp, table("BM BN BK TM", {"384 192 128 6", "384 128 192 6", "384 384 192 12"})}};
}

PortableKernel bk5() {
  constexpr const char* macros = "PAD UNROLL GROUPS AHEAD";
  constexpr std::int64_t element = 6 * 512;
  return {
      "bk5",
      "N=8",
      workloads::bk5,
      bk5_okl,
      {32768 * element, table(macros, {"2 2 8 0", "2 8 8 0"}), bk5_cu, table("GROUPS", {"8", "7"})},
      {8192 * element, table(macros, {"0 1 1 1", "0 1 1 0"}), bk5_cpp, table("ROWS", {"2", "1"})}};
}

constexpr std::int64_t directions = 96;

PortableKernel moments() {
  constexpr const char* macros = "ZONES MOMENTS RUN RUNS UNROLL AHEAD";
  return {
      "moments",
      "M=25 D=96 G=32",
      workloads::moments,
      moments_okl,
      {32768 * directions * 32, table(macros, {"8 25 2 1 8 0", "8 25 2 1 12 0", "8 25 2 1 4 0"}),
       moments_cu, table("ZONES UNROLL", {"8 12", "8 8", "8 4"})},
      {8192 * directions * 32, table(macros, {"128 5 LANES 2 2 1", "128 5 LANES 2 2 2"}),
       moments_cpp, table("MOMENTS", {"5"})}};
}

/// A GPU's group takes `gpu_directions` directions, or half as many.
PortableKernel sweep(const std::string& name, int groups, std::int64_t cpu_zones,
                     int gpu_directions) {
  Settings gpu;
  for (const int count : {gpu_directions, gpu_directions / 2})
    gpu.push_back(fmt::format("DIRECTIONS={} RUN=2", count));
  return {name,
          fmt::format("D=96 G={}", groups),
          [groups](const Device& device, std::int64_t size) {
            return workloads::sweep(device, size, groups);
          },
          sweep_okl,
          {32768 * directions * groups, gpu, sweep_cu, gpu},
          {cpu_zones * directions * groups,
           {groups < 8 ? "DIRECTIONS=96 RUN=4" : "DIRECTIONS=96 RUN=LANES"},
           sweep_cpp,
           {""}}};
}

PortableKernel wave() {
  constexpr const char* macros = "RUN ALIGNED BX BY BZ CLIMB UNROLL GROUPS";
  return {
      "wave",
      "",
      workloads::wave,
      wave_okl,
      {768 * 768 * 768,
       table(macros, {"4 1 16 16 64 64 1 2", "4 1 16 32 64 64 1 1", "4 1 16 16 32 32 1 2"}),
       wave_cu, table("RUN BX BY BZ GROUPS", {"4 16 16 64 2", "4 8 16 64 4", "4 16 32 64 1"})},
      {384 * 384 * 384,
       table(macros,
             {"2LANES 0 128 16 64 2 2 1", "2LANES 0 128 8 64 2 2 1", "2LANES 0 128 16 64 4 4 1",
              "2LANES 0 128 32 64 2 2 1", "2LANES 0 128 16 64 1 1 1"}),
       wave_cpp, table("BY BZ PLANES", {"16 64 2", "8 64 2", "16 64 4", "32 64 2", "16 64 1"})}};
}

}  // namespace

std::string_view sycl_version(std::string_view name) {
  const std::map<std::string_view, std::string_view> versions{{"stream", stream_sycl},
                                                              {"reduction", reduction_sycl},
                                                              {"transpose", transpose_sycl},
                                                              {"matmul", matmul_sycl},
                                                              {"bk5", bk5_sycl},
                                                              {"moments", moments_sycl},
                                                              {"sweep", sweep_sycl},
                                                              {"sweep-4-groups", sweep_sycl}};
  return versions.contains(name) ? versions.at(name) : "";
}

std::vector<PortableKernel> portable_kernels() {
  return {stream(),
          reduction(),
          transpose(),
          matmul(),
          bk5(),
          moments(),
          sweep("sweep", 32, 4096, 16),
          sweep("sweep-4-groups", 4, 32768, 96),
          wave(),
          {"transport"}};
}

}  // namespace kiln::bench
