#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "solve/data.hpp"

namespace kiln::solve {

/// An option's value in a group of elements or, with no group, in all that no group claims.
struct Piece {
  std::optional<std::string> group;
  Expression value;
};

/// Reads the [GROUP=]EXPR arguments of `option`. The first piece, and no other, has no group; it is
/// `otherwise` unless an argument says.
[[nodiscard]] std::vector<Piece> parse_pieces(std::string_view option,
                                              const std::vector<std::string>& arguments,
                                              std::string_view otherwise);

/// One of k, c and f over a mesh. Where groups overlap, the later piece holds.
class Material {
 public:
  /// Throws for an unknown group, and for a constant that is out of range.
  Material(const std::vector<Piece>& pieces, Range range, const Mesh& mesh,
           const DataChecker& data);

  /// Every expression that does not depend on position has its `number`.
  [[nodiscard]] const std::vector<Expression>& pieces() const { return pieces_; }
  [[nodiscard]] int piece_of(std::int32_t element) const {
    return choice_.empty() ? 0 : choice_[element];
  }
  [[nodiscard]] bool is_uniform() const { return pieces_.size() == 1; }
  [[nodiscard]] bool depends_on_position() const;

  /// Throws if a value is out of range at a quadrature point. Returns, for each element, whether
  /// the value is positive somewhere in it.
  [[nodiscard]] std::vector<bool> check(const DataChecker& data) const;

 private:
  Range range_;
  std::int32_t elements_;
  std::vector<Expression> pieces_;
  std::vector<std::int32_t> choice_;
};

/// k, c and f as the forms take them: all groups go through one kernel, which reads from
/// `parameters` which formula or number holds in each element.
struct Coefficients {
  Coefficient diffusivity;
  Coefficient reaction;
  Coefficient source;
  std::optional<Function> parameters;
};

[[nodiscard]] Coefficients coefficients_of(const Material& diffusivity, const Material& reaction,
                                           const Material& source, const Space& geometry);

}  // namespace kiln::solve
