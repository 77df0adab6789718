#include <algorithm>

#include "kiln/vectors.hpp"
#include "solvers/equations/inverse.hpp"
#include "solvers/equations/scaling.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

struct Block {
  int field;
  double sign;  ///< By which to multiply the inverse.
  Inverse inverse;
};

Block own_block(const System& system, int field, double sign, const Style& style) {
  const System own = system.field(field);
  require(!is_zero(own.form()),
          "field {} has no term of its own, and is not the multiplier of a divergence", field);
  const bool has_wind = !is_zero(wind_of(own));
  if (has_wind && style.follows_wind) return {field, 1, owning(own, downwind_inverse(own))};
  const System positive = own.with(has_wind ? definite_terms(own, sign) : sign * own.form());
  return {field, sign, owning(positive, inner_inverse(positive))};
}

}  // namespace

Inverse block_inverse(const System& system, const Style& style) {
  const Survey survey(system);
  const std::vector<int> velocities = velocities_of(system, survey);
  std::vector<Block> blocks;
  for (int p = 0; p < system.field_count(); ++p) {
    const int u = velocities[p];
    if (u < 0) continue;
    const double sign = survey.schur_sign(u, p);
    blocks.push_back({p, sign, schur_inverse(system, u, p, sign, style)});
  }
  for (int f = 0; f < system.field_count(); ++f) {
    if (velocities[f] < 0) blocks.push_back(own_block(system, f, survey.sign(f), style));
  }

  std::string names;
  for (int f = 0; f < system.field_count(); ++f) {
    names += (f > 0 ? "; " : "") + std::ranges::find(blocks, f, &Block::field)->inverse.name;
  }
  // Gauss and Seidel's sweep over the fields, with the pressures first.
  const auto apply = [system, blocks, is_diagonal = style.is_definite, rest = system.zeros(),
                      vectors = VectorKernels(system.space().device())](
                         const Memory& r, const Memory& z, bool is_transposed) {
    z.zero();
    for (const Block& block : blocks) {
      const bool is_coupled = !is_diagonal && &block != blocks.data();
      if (is_coupled) {
        (is_transposed ? system.transposed() : system.a()).apply(z, rest);
        system.unknowns().combine(1, r, -1, rest, rest);
      }
      const Memory own = system.slice(z, block.field);
      block.inverse.apply(system.slice(is_coupled ? Memory(rest) : r, block.field), own,
                          is_transposed);
      if (!is_diagonal && block.sign < 0) vectors.scale(-1, own);
    }
  };
  return {fmt::format("blocks ({})", names), map_of(system, apply), [blocks] {
            for (const Block& block : blocks) block.inverse.update();
          }};
}

}  // namespace kiln::solvers
