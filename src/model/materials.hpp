#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "model/data.hpp"

namespace kiln::model {

/// One of k, c and f over a mesh. Where groups overlap, the later value holds.
class Material {
 public:
  /// Throws for an unknown group, and for a number that is out of range. Collective.
  Material(const std::vector<fe::MaterialValue>& values, const std::string& option,
           double otherwise, Range range, Mesh mesh);

  [[nodiscard]] const fe::Expr& coefficient() const { return coefficient_; }
  [[nodiscard]] bool is_zero() const { return pieces_.size() == 1 && pieces_[0].number == 0.0; }
  [[nodiscard]] bool depends_on_position() const;
  /// An element that takes the default though others have a group's value, or -1.
  [[nodiscard]] std::int32_t element_left_out() const;

  /// Throws if a value is out of range at a point of the rule. Returns, for each element, whether
  /// the value is positive somewhere in it.
  [[nodiscard]] std::vector<std::uint8_t> check(int degree) const;
  /// The least positive and the greatest value at the elements' centres. Collective.
  [[nodiscard]] std::pair<double, double> extremes() const;

 private:
  Mesh mesh_;
  std::vector<Data> pieces_;  ///< The first, and no other, has no group.
  bool has_default_ = true;
  std::vector<std::vector<fem::Patch>> patches_;  ///< Where each piece holds.
  fe::Expr coefficient_;
};

}  // namespace kiln::model
