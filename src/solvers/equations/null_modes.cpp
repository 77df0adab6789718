#include "solvers/equations/null_modes.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "solvers/equations/terms.hpp"

namespace kiln::solvers {
namespace {

using Vector = Parts::Vector;
using Vectors = std::vector<Vector>;

std::int32_t end_of(const fem::FieldLayout& field) { return field.entry(field.map->node_count()); }

bool has_rotations(const fem::FieldLayout& field) {
  return field.components > 1 && field.shape == fe::Extents{field.map->mesh().space_dimension()};
}

/// Whether in each part a node is fixed, or for a vector as many vertices of a cell as stop it
/// turning. Most problems need no other test.
bool is_held(const fe::Constraints& constraints, const Parts& parts,
             const fem::FieldLayout& field) {
  if (field.map->has_rows()) return true;
  const Mesh& mesh = constraints.space().mesh();
  std::vector<unsigned char> is_fixed(constraints.space().vector_size());
  for (const std::int32_t entry : constraints.fixed()) is_fixed[entry] = 1;
  const int needed = has_rotations(field) ? mesh.space_dimension() : 1;
  Vector held(parts.count());
  for (std::int32_t e = 0; e < mesh.element_count() && !constraints.fixed().empty(); ++e) {
    if (held[parts.of_element(e)] > 0) continue;
    const fe::Element& element = field.map->element(mesh.shape(e));
    int count = 0;
    for (int vertex = 0; vertex < std::ssize(element.cell().vertices); ++vertex) {
      for (const int dof : element.entity_dofs(0, vertex)) {
        const auto first = is_fixed.begin() + field.entry(field.map->nodes(e)[dof]);
        count += std::count(first, first + field.components, 1) == field.components ? 1 : 0;
      }
    }
    if (count >= needed) held[parts.of_element(e)] = 1;
  }
  mesh.comm().reduce(held, Comm::Op::max);
  return std::ranges::min(held) > 0;
}

/// Finds which combinations of a field's constants and rotations are null, on all parts at once.
class Search {
 public:
  Search(const fe::Constraints& constraints, const Parts& parts, int field)
      : constraints_(constraints),
        parts_(parts),
        space_(constraints.space().state()),
        index_(field),
        field_(space_.fields[field]),
        x_(space_.device.allocate<double>(space_.vector_size)),
        y_(space_.device.allocate<double>(space_.vector_size)) {
    for (int c = 0; c < field_.components; ++c) {
      modes_.emplace_back(space_.vector_size);
      for (std::int32_t i = field_.offset + c; i < end_of(field_); i += field_.stride)
        modes_[c][i] = 1;
    }
    if (has_rotations(field_)) add_rotations();
    for (Vector& mode : modes_) {
      x_.write(mode);
      constraints.to_axes(x_);
      constraints.gather_scatter().copy_from_owners(x_);
      x_.read(mode);
    }
    orthonormalise(modes_);
  }

  [[nodiscard]] bool has_modes() const { return !modes_.empty(); }

  void keep_free() {
    Vectors images(modes_.size(), Vector(space_.vector_size));
    for (std::size_t k = 0; k < modes_.size(); ++k) {
      for (const std::int32_t i : constraints_.fixed()) images[k][i] = modes_[k][i];
    }
    keep_null(std::move(images));
    for (Vector& mode : modes_) {
      for (const std::int32_t i : constraints_.fixed()) mode[i] = 0;
    }
  }

  /// Each row is set against what it makes of random values in this field.
  void keep_null(const LinearOperator& a) {
    const Vector weights = row_weights(a);
    Vectors images;
    for (const Vector& mode : modes_) {
      images.push_back(image(a, mode));
      std::ranges::transform(images.back(), weights, images.back().begin(), std::multiplies());
    }
    keep_null(std::move(images));
  }

  [[nodiscard]] std::vector<NullLayer> take(const LinearOperator& mass) {
    Vectors loads;
    for (const Vector& mode : modes_) loads.push_back(image(mass, mode));
    orthonormalise(loads);
    std::vector<NullLayer> layers;
    for (std::size_t k = 0; k < modes_.size(); ++k) {
      Vector peaks(parts_.count());
      for (const std::int32_t i : parts_.peaks(modes_[k])) {
        if (i >= 0) peaks[parts_.of_entry(i)] = std::abs(modes_[k][i]);
      }
      space_.mesh().comm().reduce(peaks);
      layers.push_back({index_, std::move(modes_[k]), std::move(loads[k]), std::move(peaks)});
    }
    return layers;
  }

 private:
  void add_rotations() {
    const fe::FunctionSpace& whole = constraints_.space();
    const fe::Function x(space_.fields.size() > 1 ? whole.sub(index_).collapsed() : whole);
    x.interpolate(fe::spatial_coordinate(space_.mesh()));
    const Vector places = x.values().download();
    for (int from = 0; from < field_.components; ++from) {
      for (int to = 0; to < from; ++to) {
        Vector& mode = modes_.emplace_back(space_.vector_size);
        for (std::size_t i = 0; i < places.size(); i += field_.components) {
          mode[field_.offset + i + to] = places[i + from];
          mode[field_.offset + i + from] = -places[i + to];
        }
      }
    }
  }

  Vector image(const LinearOperator& a, const Vector& values) const {
    x_.write(values);
    constraints_.gather_scatter().copy_from_owners(x_);
    a.apply(x_, y_);
    return y_.download();
  }

  Vector row_weights(const LinearOperator& a) const {
    std::minstd_rand engine(1 + space_.mesh().comm().rank());
    std::uniform_real_distribution<double> random(-1, 1);
    Vector sizes(space_.vector_size), probe(sizes.size());
    for (int draw = 0; draw < 2; ++draw) {
      std::generate(probe.begin() + field_.offset, probe.begin() + end_of(field_),
                    [&] { return random(engine); });
      const Vector product = image(a, probe);
      for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] += std::abs(product[i]);
    }
    for (const fem::FieldLayout& rows : space_.fields) {
      const std::span own(sizes.data() + rows.offset, sizes.data() + end_of(rows));
      // A constant pressure is null after integration by parts, so only to the rule's accuracy, and
      // some rows hold nothing of it but rounding.
      const bool is_pressure = &rows != &field_ && field_.shape.empty();
      const double least =
          is_pressure ? 1e-8 * space_.mesh().comm().max(own.empty() ? 0 : std::ranges::max(own))
                      : 0;
      for (double& size : own) size = size > 0 ? (is_pressure ? 1e-5 : 1) / (size + least) : 0;
    }
    for (const std::int32_t i : constraints_.fixed()) sizes[i] = 0;
    return sizes;
  }

  /// Gram and Schmidt's, in the product of the modes with `duals`, which may be the modes.
  void orthonormalise(Vectors& duals) {
    const auto subtract = [&](const Vector& factors, std::size_t from, std::size_t k) {
      parts_.subtract(factors, modes_[from], modes_[k]);
      if (&duals != &modes_) parts_.subtract(factors, duals[from], duals[k]);
    };
    for (std::size_t k = 0; k < modes_.size(); ++k) {
      for (std::size_t j = 0; j < k; ++j) subtract(parts_.dots(duals[j], modes_[k]), j, k);
      const Vector squares = parts_.dots(duals[k], modes_[k]);
      for (std::size_t i = 0; i < space_.vector_size; ++i) {
        const double square = squares[parts_.of_entry(i)];
        const double factor = square > 0 ? 1 / std::sqrt(square) : 0;
        modes_[k][i] *= factor;
        if (&duals != &modes_) duals[k][i] *= factor;
      }
    }
  }

  /// Narrows the modes to the combinations whose images vanish. Products square the images, so the
  /// large ones go first, and the rest are then looked at again.
  void keep_null(Vectors images) {
    constexpr double vanishing = 1e-18, resolved = 1e-10;
    for (bool has_narrowed = true; has_narrowed && has_modes();) {
      const auto count = static_cast<int>(modes_.size());
      Vectors products(count * count), lengths;
      for (int i = 0; i < count; ++i) {
        lengths.push_back(parts_.dots(modes_[i], modes_[i]));
        for (int j = 0; j <= i; ++j) {
          products[i * count + j] = products[j * count + i] = parts_.dots(images[i], images[j]);
        }
      }
      has_narrowed = false;
      std::vector<DenseMatrix> kept;
      for (int p = 0; p < parts_.count(); ++p) {
        int size = 0;
        while (size < count && lengths[size][p] > 0) ++size;
        DenseMatrix local{{}, size, size};
        for (int k = 0; k < size * size; ++k) {
          local.entries.push_back(products[k / size * count + k % size][p]);
        }
        if (size > 0) {
          const Modes modes = modes_of(local, DenseMatrix::identity(size));
          const double limit = std::max(vanishing, resolved * modes.values.back());
          local = modes.vectors;
          local.rows = static_cast<int>(
              std::ranges::count_if(modes.values, [&](double value) { return value <= limit; }));
        }
        has_narrowed |= local.rows < size;
        kept.push_back(local);
      }
      if (!has_narrowed) return;
      modes_ = combined(modes_, kept);
      images = combined(images, kept);
    }
  }

  /// Each part's rows of factors combine the vectors there.
  [[nodiscard]] Vectors combined(const Vectors& vectors,
                                 const std::vector<DenseMatrix>& factors) const {
    const int count = std::ranges::max(factors, {}, &DenseMatrix::rows).rows;
    Vectors result(count, Vector(space_.vector_size));
    for (std::size_t i = 0; i < space_.vector_size && count > 0; ++i) {
      const DenseMatrix& local = factors[parts_.of_entry(i)];
      for (int k = 0; k < local.rows; ++k) {
        for (int j = 0; j < local.columns; ++j) result[k][i] += local(k, j) * vectors[j][i];
      }
    }
    return result;
  }

  const fe::Constraints& constraints_;
  const Parts& parts_;
  const fem::SpaceState& space_;
  int index_;
  const fem::FieldLayout& field_;
  Buffer<double> x_, y_;
  /// Orthonormal on each part. Where a part has fewer than the others, its last are zero.
  Vectors modes_;
};

}  // namespace

bool is_held(const fe::Constraints& constraints, const Parts& parts) {
  return std::ranges::all_of(constraints.space().state().fields,
                             [&](const auto& field) { return is_held(constraints, parts, field); });
}

std::vector<NullLayer> find_null_modes(const fe::Matrix& a, const fe::Constraints& constraints,
                                       const Parts& parts) {
  const fe::FunctionSpace& space = constraints.space();
  const auto in_axes = [&](const fe::Form& form) {
    return constraints.in_axes(fe::Matrix(form).engine());
  };
  std::vector<NullLayer> layers;
  for (int f = 0; f < std::ssize(space.fields()); ++f) {
    if (is_held(constraints, parts, space.state().fields[f])) continue;
    Search search(constraints, parts, f);
    search.keep_free();
    if (search.has_modes()) search.keep_null(constraints.in_axes(a.engine()));
    // A reaction or a film holds a part however weak it is, even if rounding hides it in the whole.
    const fe::Form values = value_terms(a.form());
    if (search.has_modes() && !is_zero(values)) search.keep_null(in_axes(values));
    if (!search.has_modes()) continue;
    std::ranges::move(search.take(in_axes(inner(trial(space), test(space)) * fe::dx)),
                      std::back_inserter(layers));
  }
  return layers;
}

}  // namespace kiln::solvers
