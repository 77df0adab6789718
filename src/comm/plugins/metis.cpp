#include <metis.h>

#include <array>

#include "comm/partitioner.hpp"

namespace {

std::vector<std::int32_t> partition(std::span<const std::int32_t> starts,
                                    std::span<const std::int32_t> neighbours, int parts) {
  // METIS is built with indices of 32 or 64 bits.
  std::vector<idx_t> xadj(starts.begin(), starts.end());
  std::vector<idx_t> adjncy(neighbours.begin(), neighbours.end());
  auto vertices = static_cast<idx_t>(starts.size() - 1);
  std::vector<idx_t> result(vertices);
  idx_t constraints = 1;
  idx_t part_count = parts;
  idx_t cut = 0;
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  // Every rank waits for the fullest, so balance is worth more than a short cut: allow 0.5%.
  options[METIS_OPTION_UFACTOR] = 5;
  const auto method = parts <= 8 ? METIS_PartGraphRecursive : METIS_PartGraphKway;
  if (method(&vertices, &constraints, xadj.data(), adjncy.data(), nullptr, nullptr, nullptr,
             &part_count, nullptr, nullptr, options.data(), &cut, result.data()) != METIS_OK) {
    return {};
  }
  return {result.begin(), result.end()};
}

}  // namespace

extern "C" const kiln::comm::MetisPlugin* kiln_metis_plugin() {
  static const kiln::comm::MetisPlugin plugin{.partition = partition};
  return &plugin;
}
