// The entries of an operator that runs in blocks. Each active number in turn is 1 at all points.
#include "engine/unfused/blocks.hpp"

namespace kiln::engine {

std::vector<Blocks::Number> Blocks::active_numbers(const FieldList& side) const {
  const std::size_t first = &side == &all_->in ? 0 : all_->in.fields.size();
  std::vector<Number> numbers;
  for (std::size_t i = 0; i < side.fields.size(); ++i) {
    const Field& field = side.fields[i];
    for (int k = 0; k < field.size() && field.is_active(); ++k) {
      const int components = field.restriction.value().components();
      numbers.push_back({field.evaluation, k / components, k % components,
                         starts_[first + i] + std::size_t{1} * k * all_->points_per_element});
    }
  }
  return numbers;
}

void Blocks::call_on_unit(const Number& unit, const Block& block, const Memory& context) const {
  const std::size_t length = all_->points_per_element * block.width;
  std::fill_n(block.row(unit.row), length, 1.0);
  call_function(block, context);
  std::fill_n(block.row(unit.row), length, 0.0);
}

void Blocks::point_matrices(const Memory& context, const Memory& result) {
  connect();
  const std::vector<Number> units = active_numbers(all_->in);
  const std::vector<Number> images = active_numbers(all_->out);
  for_each_block(inputs({}, context), [=, this](const Block& block, const Vectors& bound) {
    const std::size_t points = all_->points_per_element;
    const std::size_t each = units.size() * images.size() * points;
    std::size_t place = block.first * each;
    for (const Number& unit : units) {
      call_on_unit(unit, block, bound.context);
      for (const Number& image : images) {
        for (std::size_t q = 0; q < points; ++q, ++place) {
          with_reals(result, [&]<class Real>(Real* entries) {
            for (int lane = 0; lane < block.count; ++lane) {
              entries[place + lane * each] = static_cast<Real>(block.row(image.row + q)[lane]);
            }
          });
        }
      }
    }
  });
}

// What the function makes of a unit is integrated against the product, entry by entry, of the two
// basis functions' matrices.
void Blocks::add_diagonal(const Restriction& target, int columns, const Memory& context,
                          const Memory& result) {
  connect();
  const std::vector<Number> units = active_numbers(all_->in);
  const Basis& basis = std::ranges::find_if(all_->in.fields, &Field::is_active)->basis.value();
  const std::size_t nodes = basis.nodes_per_element();
  const std::size_t sums = starts_.back();
  const std::size_t spare = sums + target.components() * nodes;
  std::vector<std::vector<Product>> integrals;
  for (const Number& unit : units) {
    std::vector<Product>& all = integrals.emplace_back();
    for (const Number& image : active_numbers(all_->out)) {
      if (columns == 1 && image.component != unit.component) continue;
      std::vector<Product> forward;
      for (int axis = 0, last = axes_of(basis) - 1; axis <= last; ++axis) {
        std::vector<double> matrix = factor_of(basis, unit.evaluation, unit.quantity, axis);
        std::ranges::transform(matrix, factor_of(basis, image.evaluation, image.quantity, axis),
                               matrix.begin(), std::multiplies());
        forward.push_back(along(basis, axis, std::move(matrix),
                                axis == 0 ? sums + image.component * nodes : forward.back().to,
                                axis == last ? image.row : spare + axis * longest(basis)));
      }
      for (Product& product : transposed(forward)) all.push_back(std::move(product));
      all.back().adds = true;
    }
  }
  Vectors vectors = inputs({}, context);
  for (int column = 0; column < columns; ++column) {
    vectors.out.push_back(all_->device.allocate<double>(target.size_by_element()));
  }
  for_each_block(vectors, [=, this, map = BlockMap(by_element_like(target.state()))](
                              const Block& block, const Vectors& bound) {
    for (int column = 0; column < columns; ++column) {
      std::fill(block.row(sums), block.row(spare), 0.0);
      for (std::size_t i = 0; i < units.size(); ++i) {
        if (columns > 1 && units[i].component != column) continue;
        call_on_unit(units[i], block, bound.context);
        multiply(integrals[i], block);
      }
      map.scatter(block, sums, bound.out[column], false);
    }
  });
  ElementMap sum(target, Precision::fp64, all_->precision);
  const std::size_t size = result.size_bytes() / bytes_of(all_->precision);
  for (int column = 0; column < columns; ++column) {
    sum.scatter_unoriented(vectors.out[column],
                           slice_reals(result, column, size - column, all_->precision));
  }
}

}  // namespace kiln::engine
