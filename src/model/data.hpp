#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fem/sampler.hpp"
#include "kiln/element/rule.hpp"
#include "kiln/model/conduction.hpp"
#include "support/fail.hpp"

namespace kiln::model {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  fail(ErrorKind::invalid_argument, message, std::forward<Args>(args)...);
}

/// `origin` is the option that names the group.
[[noreturn]] void refuse_empty_group(std::string_view origin, std::string_view group);

/// The values that data may take. NaN and the infinities are never among them.
enum class Range : std::uint8_t { finite, not_negative };

/// Throws if the text is no formula. It needs no mesh.
void check_syntax(const fe::Formula& formula, const std::string& option);

/// A user's formula on a mesh.
struct Data {
  /// Throws for a number that is out of range. `role` is such as "the H of ".
  Data(const fe::Formula& formula, const std::string& option, const Mesh& mesh,
       Range allowed = Range::finite, const std::string& role = {});

  std::string origin;  ///< Such as "--source 'x^2'".
  Range range;
  fe::Expr value;
  std::optional<double> number;  ///< Unless it depends on the position.

  /// A number is a constant of the form, so that a new one needs no kernel.
  [[nodiscard]] fe::Expr coefficient() const;

  /// Throws, with the position and the element, if the value is out of range at one of the points.
  /// Sets the entry of `positive`, if there is one, for each element in which it is above zero.
  void check(const Mesh& mesh, const fem::Patch& patch, std::span<const fe::Point> points,
             std::span<std::uint8_t> positive = {}) const;
};

/// The values of a scalar, as [element][point].
[[nodiscard]] std::vector<double> sample(const fe::Expr& value, const Mesh& mesh,
                                         const fem::Patch& patch,
                                         std::span<const fe::Point> points);

/// A rule on the entity of a patch, with its points in the reference cell of the element.
[[nodiscard]] fe::Rule rule_on(const fem::Patch& patch, int degree);

[[nodiscard]] fe::Point centre_of(Shape shape, int dimension, int index);

/// How many of x, y and z a message gives.
[[nodiscard]] int axes_shown(const Mesh& mesh);

/// Such as "(0.5, 1) in element 7", for a point of the reference cell or for its centre.
[[nodiscard]] std::string describe_place(const Mesh& mesh, std::int32_t element,
                                         const std::optional<fe::Point>& reference = {});

}  // namespace kiln::model
