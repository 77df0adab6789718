// The members of Operator that treat it as a matrix: their checks, and their sums over parts.
#include <utility>

#include "engine/assembly/assembly.hpp"
#include "engine/unfused/blocks.hpp"
#include "engine/unfused/unfused.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

void check_result(const Operator& a, std::string_view what, const Memory& result,
                  std::size_t size) {
  engine::check_vector(what, result, size, engine::type_of(a.options().precision), a.device());
  for (const Operator& part : a.parts()) {
    for (const Field& input : part.inputs()) {
      require(!input.values || !input.values->overlaps(result), "{} overlaps an input of '{}'",
              what, part.function().name);
    }
  }
}

/// Calls `use` with the entries of each part, once it is seen to be linear.
template <class Use>
void for_each_matrix(const Operator& a, const Use& use) {
  for (const Operator& part : a.parts()) {
    const auto turn = part.state().take_turn();
    part.state().check_linear();
    use(part.state().assembly());
  }
}

void check_square(const Operator& a) {
  require(a.input_size() == a.output_size(),
          "only a square operator has a diagonal, but this one maps {} entries to {}",
          a.input_size(), a.output_size());
}

void sum_diagonals(const Operator& a, const Memory& result, engine::Update update) {
  check_square(a);
  check_result(a, "the diagonal", result, a.output_size());
  if (update == engine::Update::add) a.gather_scatter().clear_copies(result);
  for_each_matrix(a, [&](engine::Assembly& part) {
    part.diagonal(result, std::exchange(update, engine::Update::add));
  });
  a.gather_scatter().sum(result);
}

void sum_point_blocks(const Operator& a, const Memory& result, bool add) {
  check_square(a);
  check_result(a, "the point-block diagonal", result, a.output_size() * a.block_size());
  if (!add) result.zero();
  for_each_matrix(a, [&](engine::Assembly& part) { part.add_point_blocks(result); });
}

}  // namespace

void Operator::diagonal(const Memory& result) const {
  sum_diagonals(*this, result, engine::Update::overwrite);
}

void Operator::add_diagonal(const Memory& result) const {
  sum_diagonals(*this, result, engine::Update::add);
}

int Operator::block_size() const {
  int size = 0;
  for (const Operator& part : parts()) {
    const int own = part.state().assembly().block_size();
    require(own == 0 || size == 0 || own == size,
            "the parts of a sum have point blocks of {} and of {} components", size, own);
    size = std::max(size, own);
  }
  return size;
}

void Operator::point_block_diagonal(const Memory& result) const {
  sum_point_blocks(*this, result, false);
}

void Operator::add_point_block_diagonal(const Memory& result) const {
  sum_point_blocks(*this, result, true);
}

std::size_t Operator::coo_size() const {
  std::size_t size = 0;
  for (const Operator& part : parts()) size += part.state().assembly().coo_size();
  return size;
}

void Operator::coo_pattern(std::span<std::int32_t> rows, std::span<std::int32_t> columns) const {
  require(rows.size() == coo_size() && columns.size() == rows.size(),
          "the matrix has {} entries, but there is room for {} rows and {} columns", coo_size(),
          rows.size(), columns.size());
  require(std::max(input_size(), output_size()) <= INT32_MAX,
          "an assembled matrix has fewer than 2^31 rows and columns");
  std::size_t first = 0;
  for (const Operator& part : parts()) {
    part.state().assembly().coo_pattern(rows.data() + first, columns.data() + first);
    first += part.coo_size();
  }
}

void Operator::coo_values(const Memory& values) const {
  check_result(*this, "the matrix's values", values, coo_size());
  std::size_t first = 0;
  for_each_matrix(*this, [&](engine::Assembly& part) {
    part.coo_values(engine::slice_reals(values, first, part.coo_size(), options().precision));
    first += part.coo_size();
  });
}

std::size_t Operator::point_matrices_size() const {
  const engine::Definition& all = state_->definition();
  return all.all_points * all.in.active_entries() * all.out.active_entries();
}

void Operator::point_matrices(const Memory& result) const {
  check_result(*this, "the point matrices", result, point_matrices_size());
  const auto turn = state_->take_turn();
  state_->check_linear();
  if (engine::Blocks* blocks = state_->blocks()) return blocks->point_matrices(context(), result);
  // A fused operator does not keep the arrays of the unfused path.
  if (state_->plan() == nullptr) return state_->unfused().point_matrices(context(), result);
  engine::Unfused(state_->definition()).point_matrices(context(), result);
}

}  // namespace kiln
