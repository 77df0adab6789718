#pragma once
#include <memory>
#include <string>
#include <variant>

#include "kiln/fem/function.hpp"
#include "kiln/form/form.hpp"
#include "kiln/form/storage.hpp"
#include "kiln/la/sparse.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln::fe {

struct AssembleOptions {
  Storage storage = Storage::automatic;
  OperatorOptions engine;  ///< Only a matrix takes another precision.
};

/// A form with no argument, ready to be evaluated again and again.
class Functional {
 public:
  explicit Functional(const Form& form, const AssembleOptions& options = {});
  /// With the present values of its functions and constants. Collective.
  [[nodiscard]] double operator()() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The same for a form with a test function.
class Load {
 public:
  explicit Load(const Form& form, const AssembleOptions& options = {});
  [[nodiscard]] const FunctionSpace& space() const noexcept;
  /// Overwrites a vector of the space.
  void operator()(const Memory& vector) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A bilinear form as a matrix-free operator, from its trial space to its test space. It holds the
/// values that its functions and constants had when it was made, or at the last `update`.
class Matrix {
 public:
  explicit Matrix(const Form& form, const AssembleOptions& options = {});

  [[nodiscard]] const Form& form() const noexcept;
  [[nodiscard]] const FunctionSpace& test_space() const noexcept;
  [[nodiscard]] const FunctionSpace& trial_space() const noexcept;

  /// Builds nothing.
  void update() const;
  void apply(const Memory& x, const Memory& y) const;
  void diagonal(const Memory& result) const;
  /// This rank's terms.
  [[nodiscard]] Sparse sparse() const;

  /// This and the next two are new matrices, with the present values of functions and constants.
  [[nodiscard]] Matrix transposed() const;
  /// The terms between two fields, on their collapsed spaces.
  [[nodiscard]] Matrix block(int test_field, int trial_field) const;
  /// The same form on other spaces with the same value shapes, as multigrid needs it.
  [[nodiscard]] Matrix on(const FunctionSpace& test, const FunctionSpace& trial,
                          const AssembleOptions& options = {}) const;
  /// Whether the laws of arithmetic alone make the form equal to its adjoint.
  [[nodiscard]] bool is_symmetric() const;

  /// For each part: what is stored, the bytes and flops a DoF, the schedule, or why it is unfused.
  [[nodiscard]] std::string explain() const;

  /// The engine's operator, which follows `update`.
  [[nodiscard]] const Operator& engine() const noexcept;
  operator LinearOperator() const { return engine(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// What `assemble` gives. Taking it as another of the three throws.
class Assembled {
 public:
  explicit Assembled(std::variant<double, Buffer<double>, Matrix> value);
  operator double() const;
  operator Buffer<double>() const;
  operator Matrix() const;

 private:
  std::variant<double, Buffer<double>, Matrix> value_;
};

/// A number, a vector or an operator, by the form's arity. Collective.
[[nodiscard]] Assembled assemble(const Form& form, const AssembleOptions& options = {});

}  // namespace kiln::fe
