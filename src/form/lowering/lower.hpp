#pragma once
#include <optional>

#include "form/lowering/cut.hpp"
#include "form/lowering/reference.hpp"
#include "form/lowering/routine.hpp"
#include "kiln/form/storage.hpp"

namespace kiln::form {

/// The point functions of an integral. The first two, if it has them, write what the third reads as
/// `cell_data` and as `point_data`.
struct Lowered {
  std::optional<Routine> for_cells;
  std::optional<Routine> for_points;
  Routine main;
  std::vector<Port>
      outputs;  ///< The test function's; none for a functional, which writes a number.
  int cell_numbers = 0;
  int point_numbers = 0;
};

/// Nothing if the integrand comes to zero. Only a bilinear one stores anything.
[[nodiscard]] std::optional<Lowered> lower(const Scalar& integrand, const Reference& reference,
                                           fe::Storage storage, const Prices& prices);

}  // namespace kiln::form
