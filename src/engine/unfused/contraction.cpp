#include "engine/unfused/contraction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "embedded/engine.hpp"
#include "engine/unfused/block_steps.hpp"

namespace kiln::engine {

Contraction::Contraction(const Basis& basis, Evaluation evaluation, int quantity,
                         bool is_transposed)
    : dimension_(axes_of(basis)),
      nodes_(basis.is_tensor() ? basis.order() + 1 : basis.nodes_per_element()),
      points_(basis.is_tensor() ? basis.rule().size() : basis.points_per_element()),
      is_gradient_(basis.is_tensor() && evaluation != Evaluation::value),
      is_transposed_(is_transposed) {
  constexpr std::int64_t most_entries = 1024;
  if (std::int64_t{nodes_} * points_ > most_entries) {
    kernel_ = Kernel();
    return;
  }
  matrices_ = basis.is_tensor() ? basis.interpolation() : factor_of(basis, evaluation, quantity, 0);
  if (is_gradient_) std::ranges::copy(basis.derivative(), std::back_inserter(matrices_));
}

Kernel Contraction::build(const Device& device, Precision precision) const {
  const DeviceInfo& info = device.info();
  const int threads = std::min(128, info.max_group_size);
  const int batch = std::max(1, threads / power(std::max(nodes_, points_), dimension_ - 1));
  const int rows = batch * power(nodes_, dimension_ - 1);
  const int odd = dimension_ > 1 ? (is_gradient_ ? 2 : 1) * rows * (points_ | 1) : 1;
  const int two = dimension_ > 2 ? (is_gradient_ ? 3 : 1) * batch * nodes_ * points_ * points_ : 0;
  const int even = std::max(rows * (nodes_ | 1), two);
  if ((even + odd) * bytes_of(precision) > info.shared_memory_bytes) return {};
  std::string matrices;
  for (const double entry : matrices_) matrices += fmt::format("{:.17e},", entry);
  try {
    return device.build(Source("kiln/contract.okl", embedded::contract_okl), "contract",
                        {.defines = {{"real", to_string(type_of(precision))},
                                     {"DIM", dimension_},
                                     {"N", nodes_},
                                     {"Q", points_},
                                     {"MATRICES", matrices},
                                     {"GRADIENT", +is_gradient_},
                                     {"TRANSPOSED", +is_transposed_},
                                     {"BATCH", batch},
                                     {"THREADS", info.is_gpu ? threads : 1},
                                     {"EVEN_ENTRIES", even},
                                     {"ODD_ENTRIES", odd}}});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    return {};
  }
}

bool Contraction::try_run(const Device& device, Precision precision, std::size_t blocks, bool add,
                          const Memory& from, const Memory& to) {
  const std::size_t least = std::size_t{1} << (device.info().is_gpu ? 21 : 26);
  const std::size_t work = blocks * dimension_ * matrices_.size() * power(points_, dimension_ - 1);
  products_ += work;
  if (!kernel_ && (work >= least || products_ >= 8 * least)) kernel_ = build(device, precision);
  if (!kernel_ || !*kernel_) return false;
  (*kernel_)(blocks, +add, from, to);
  return true;
}

}  // namespace kiln::engine
