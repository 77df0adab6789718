#pragma once
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kiln/element/rule.hpp"
#include "kiln/form/algebra.hpp"

namespace kiln {
class Mesh;
struct Region;
}  // namespace kiln

namespace kiln::fe {

/// Where an integral is taken, and by which rule.
struct Measure {
  enum class Kind : std::uint8_t { cells, boundary, interior_faces };

  Kind kind = Kind::cells;
  std::vector<std::string> groups;             ///< Names or numbers. With none and no region, all.
  std::shared_ptr<const Region> region;        ///< In place of groups.
  std::shared_ptr<const form::Domain> domain;  ///< For an integrand that names no mesh.
  int degree = -1;                             ///< -1 takes it from the integrand.
  Scheme scheme = Scheme::gauss;

  [[nodiscard]] Measure operator()(const std::string& group) const;
  [[nodiscard]] Measure operator()(int group) const;
  [[nodiscard]] Measure operator()(const Region& part) const;
  [[nodiscard]] Measure operator()(const Mesh& mesh) const;
  [[nodiscard]] Measure with_rule(int exact_degree, Scheme points = Scheme::gauss) const;
};

inline const Measure dx{Measure::Kind::cells};
inline const Measure ds{Measure::Kind::boundary};
inline const Measure dS{Measure::Kind::interior_faces};  // NOLINT(readability-identifier-naming)

struct Integral {
  Expr integrand;
  Measure measure;
  /// The integrand that this one is a derivative of, whose degree then chooses the rule.
  std::optional<Expr> origin;
};

/// A sum of integrals: a number, or linear in a test function, or in a trial function too.
class Form {
 public:
  Form() = default;
  explicit Form(std::vector<Integral> integrals);

  [[nodiscard]] const std::vector<Integral>& integrals() const noexcept { return integrals_; }
  /// 0, 1 or 2. Throws if the terms differ in it, or one is not linear in an argument.
  [[nodiscard]] int arity() const;

 private:
  std::vector<Integral> integrals_;
};

/// `a == L`, or with no right side `F == 0`.
struct Equation {
  Form left;
  std::optional<Form> right;
};

[[nodiscard]] Form operator*(const Expr& integrand, const Measure& measure);
[[nodiscard]] Form operator*(const Expr& factor, const Form& form);
[[nodiscard]] Form operator+(const Form& a, const Form& b);
[[nodiscard]] Form operator-(const Form& a, const Form& b);
[[nodiscard]] Form operator-(const Form& form);
[[nodiscard]] Equation operator==(const Form& left, const Form& right);
[[nodiscard]] Equation operator==(const Form& left, int zero);

/// The Gateaux derivative with respect to a function, some of its fields, a constant or the
/// coordinates. For a function, the direction is by default the form's next argument in its space,
/// and for a scalar constant it is 1. When the coordinates move, functions keep their DoFs.
[[nodiscard]] Form derivative(const Form& form, const Expr& variable);
[[nodiscard]] Form derivative(const Form& form, const Expr& variable, const Expr& direction);
[[nodiscard]] Expr derivative(const Expr& value, const Expr& variable, const Expr& direction);
/// With test and trial functions exchanged.
[[nodiscard]] Form adjoint(const Form& form);
/// With `value` in place of the last argument.
[[nodiscard]] Form action(const Form& form, const Expr& value);
/// With each argument, function or constant replaced by the expression beside it.
[[nodiscard]] Form replace(const Form& form, const std::vector<std::pair<Expr, Expr>>& changes);
[[nodiscard]] Expr replace(const Expr& value, const std::vector<std::pair<Expr, Expr>>& changes);
/// The terms that have a trial function, and the negative of the others.
[[nodiscard]] Form lhs(const Form& form);
[[nodiscard]] Form rhs(const Form& form);

}  // namespace kiln::fe
