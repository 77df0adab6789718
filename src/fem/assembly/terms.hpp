#pragma once
#include <vector>

#include "fem/assembly/mesh_zones.hpp"
#include "fem/assembly/term.hpp"

namespace kiln::fem {

/// The form's integrals, by measure, in the order of the first of each.
[[nodiscard]] std::vector<Merged> merged_integrals(const fe::Form& form);

/// A form, as a term for each zone of each measure. Making one is collective.
struct Terms {
  /// Throws, naming `user`, unless the form has `arity`.
  Terms(const fe::Form& form, int arity, std::string_view user, const fe::AssembleOptions& options);

  void update() const;
  /// Of a form with a test function.
  [[nodiscard]] Operator sum() const;

  form::Scope scope;
  std::vector<Term> list;
};

}  // namespace kiln::fem
