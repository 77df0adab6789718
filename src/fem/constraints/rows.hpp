#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fem/space_state.hpp"
#include "kiln/fem/constraints.hpp"

namespace kiln::fem {

/// What one condition says of one site: that its vector has some value along a direction. A site is
/// a node of a field that may have axes, and else one entry. It is named by its first entry; of
/// nodes that are tied, by the first's, and its vector is then that of the pair's source.
struct Row {
  enum class Kind : std::uint8_t { component, normal, normal_of_vector };

  std::int32_t site = 0;
  /// 0, but for rows that only serve to compare the sides of a periodic pair: 1 + 2 * pair + side.
  std::int32_t seam = 0;
  std::int32_t condition = 0;
  std::int32_t value = -1;  ///< Among `Rows::values`; -1 stands for zero.
  std::int64_t origin = 0;  ///< The same on all ranks, and no other row's.
  Kind kind = Kind::component;
  int size = 1;  ///< The site's entries.
  /// Of length 1; or 0, if the row says only that the site is turned.
  fe::Point direction{};
  /// Of a row from one face at a node: the integral of its normal times the node's function.
  fe::Point area{};
};

/// All that some conditions say of this rank's sites, from whichever rank.
class Rows {
 public:
  /// Collective.
  Rows(const fe::FunctionSpace& space, const std::vector<fe::Dirichlet>& conditions);

  /// By site, then by seam, and then with the latest condition first.
  [[nodiscard]] std::vector<Row> take() { return std::move(rows_); }

  /// The conditions' values as they are now. Collective.
  [[nodiscard]] std::vector<double> values() const;

 private:
  /// Where the rows of one condition on one field go.
  struct Target;

  void add_components(const Target& target, std::span<const Face> entities, int seam);
  void add_seams(const Target& target);
  void add_normals(const Target& target);
  void add_turns(const FieldLayout& field, int priority);
  void add(const FieldLayout& field, std::int32_t node, Row row);
  void exchange(const SpaceState& space);

  Comm comm_;
  std::vector<Row> rows_;
  std::int32_t value_count_ = 0;
  /// Each gives some of the values in turn. Those from other ranks follow.
  std::vector<std::function<std::vector<double>()>> evaluations_;
  std::vector<std::vector<std::int32_t>> sent_;  ///< Values, by rank.
};

/// What a message calls a condition's place: "'clamp'".
[[nodiscard]] std::string place_of(const fe::Dirichlet& condition);

}  // namespace kiln::fem
