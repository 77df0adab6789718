#include "solvers/equations/inverse.hpp"

#include <cmath>

#include "kiln/solvers/multigrid.hpp"
#include "solvers/direct/direct.hpp"
#include "solvers/equations/terms.hpp"
#include "solvers/multigrid/smoother.hpp"

namespace kiln::solvers {
namespace {

/// One that follows its system by being made anew.
Inverse remade(const System& system, std::string name,
               const std::function<LinearOperator()>& make) {
  const auto present = std::make_shared<std::optional<LinearOperator>>(make());
  const auto apply = [present](const Memory& r, const Memory& z, bool is_transposed) {
    (is_transposed ? present->value().transposed() : present->value()).apply(r, z);
  };
  return {std::move(name), map_of(system, apply), [present, make] {
            present->reset();
            *present = make();
          }};
}

/// Numbers that keep together the entries of a node, and all those of a discontinuous cell.
std::vector<std::int32_t> groups_of(const System& system) {
  std::vector<std::int32_t> groups(system.space().vector_size());
  std::int32_t first = system.layout().map->element_count();
  for (const fem::FieldLayout& field : system.space().state().fields) {
    const bool is_broken = field.map->options().family == fe::Family::discontinuous_lagrange;
    for (std::int32_t element = 0; element < field.map->element_count(); ++element) {
      for (const std::int32_t node : field.map->nodes(element)) {
        std::fill_n(&groups[field.entry(node)], field.components,
                    is_broken ? element : first + node);
      }
    }
    if (!is_broken) first += field.map->node_count();
  }
  return groups;
}

}  // namespace

LinearOperator map_of(const System& system,
                      const std::function<void(const Memory&, const Memory&, bool)>& apply) {
  const auto one_way = [&](bool is_transposed) {
    return LinearOperator(system.space().device(), system.space().vector_size(),
                          [=](const Memory& r, const Memory& z) { apply(r, z, is_transposed); })
        .with_gather_scatter(system.constraints().gather_scatter());
  };
  return one_way(false).with_transpose(one_way(true));
}

Inverse owning(const System& system, Inverse inverse) {
  inverse.update = [system, update = std::move(inverse.update)] {
    if (system.update()) update();
  };
  return inverse;
}

Inverse no_inverse(const System& system) {
  const auto copy = [system](const Memory& r, const Memory& z, bool) {
    system.unknowns().scale(1, r, z);
  };
  return {"no preconditioner", map_of(system, copy), [] {}};
}

Inverse jacobi_inverse(const System& system) {
  const Buffer<double> sizes = system.zeros();
  const auto update = [system, sizes] {
    system.a().diagonal(sizes);
    system.unknowns().average_magnitudes(system.zeros(), sizes);
  };
  update();
  const auto divide = [system, sizes](const Memory& r, const Memory& z, bool) {
    system.unknowns().divide(r, sizes, z);
  };
  return {"Jacobi", map_of(system, divide), update};
}

Inverse factorised_inverse(const System& system, Factorisation kind,
                           const std::function<std::vector<std::int32_t>()>& pins) {
  const char* name = kind == Factorisation::pivoted_lu ? "LU with pivoting"
                     : kind == Factorisation::lu       ? "LU"
                                                       : "LDL'";
  return remade(system, name, [=] {
    std::vector<std::int32_t> held = pins();
    held.insert(held.end(), system.fixed().begin(), system.fixed().end());
    Sparse terms = terms_of(system.matrix(), system.constraints());
    if (system.field_count() == 1 && system.layout().map->has_rows()) {
      // With no mass, the gradients or the curls are null. They are too many to pin.
      for (std::int32_t i = 0; i < terms.row_count(); ++i) {
        for (std::int64_t k = terms.starts[i]; k < terms.starts[i + 1]; ++k) {
          if (terms.columns[k] == i) terms.values[k] *= 1 + 1e-11;
        }
      }
    }
    return direct_inverse(system.a(), terms, held, kind);
  });
}

Inverse downwind_inverse(const System& system) {
  return remade(system, "incomplete LU along the flow", [system] {
    return incomplete_inverse(system.a(), terms_of(system.matrix(), system.constraints()),
                              system.fixed(), groups_of(system));
  });
}

Inverse elliptic_inverse(const System& system) {
  if (is_mass_like(system.form())) return jacobi_inverse(system);
  if (system.layout().map->has_rows()) return auxiliary_inverse(system);
  const Multigrid cycle = fe::multigrid(system.matrix(), system.constraints());
  const auto apply = [cycle](const Memory& r, const Memory& z, bool) { cycle.apply(r, z); };
  return {"multigrid", map_of(system, apply), [cycle] { cycle.update(); }};
}

Inverse inner_inverse(const System& system) {
  if (!is_mass_like(system.form())) return elliptic_inverse(system);
  return remade(system, "Chebyshev", [system] {
    const int degree = 3 + 2 * system.space().fields()[0].order;
    const LinearOperator steps = Smoother(system.a(), system.fixed()).steps(degree);
    return steps.with_transpose(steps);
  });
}

}  // namespace kiln::solvers
