#pragma once
#include <optional>
#include <string>
#include <vector>

#include "fem/assembly/zone.hpp"
#include "form/lowering/lower.hpp"
#include "kiln/fem/assemble.hpp"

namespace kiln::fem {

/// One integrand over one zone, as an operator of the engine.
class Term {
 public:
  /// Nothing if the integrand comes to zero. The term is up to date.
  [[nodiscard]] static std::optional<Term> of(const form::Scalar& integrand, Zone& zone,
                                              const fe::AssembleOptions& options);

  /// Takes the present values of constants, and of a matrix's functions.
  void update() const;

  [[nodiscard]] const Operator& engine() const noexcept { return steps_.back().kernel; }
  /// Of a functional, over this rank's zone.
  [[nodiscard]] double integral() const;
  [[nodiscard]] std::string explain() const;

 private:
  class Binder;
  struct Step {
    form::Routine routine;
    Operator kernel;
  };

  std::vector<Step> steps_;  ///< Those that write stored data, and last the term's own.
  std::vector<std::pair<Memory, Memory>>
      copies_;   ///< Functions, and a matrix's own values of them.
  Memory sums_;  ///< A functional's, for each cell or face.
  std::string place_;
  int points_ = 0;
};

}  // namespace kiln::fem
