#pragma once
#include <functional>
#include <vector>

#include "kiln/mesh.hpp"
#include "kiln/operator.hpp"

namespace kiln::test {

using Vector = std::vector<double>;

/// Seeded values in [-1, 1].
Vector random_vector(std::size_t size, unsigned seed);

/// |a - b| / |b| in the 2-norm; infinite if an entry is not finite or the sizes differ.
double relative_error(const Vector& a, const Vector& b);

double dot(const Vector& a, const Vector& b);

/// A buffer of NaNs, so that an entry that nothing writes shows.
Buffer<double> poisoned(const Device& device, std::size_t size);

Vector applied(const Operator& a, const Vector& x);

/// A unit square or cube of 3 x 2 (x 3) curved elements, whose boundary stays where it is.
Mesh bent_box(int dimension);

using HostPointFunction =
    std::function<void(const std::vector<Vector>& in, std::vector<Vector>& out)>;

/// An operator by its definition, point by point and node by node. Gives the active output.
Vector apply_by_definition(const HostPointFunction& function, const std::vector<Field>& inputs,
                           const std::vector<Field>& outputs, const Vector& x);

}  // namespace kiln::test
