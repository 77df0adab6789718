#pragma once
#include <array>
#include <string>

#include "kiln/view.hpp"

namespace kiln::patterns {

using detail::ViewState;

/// Dimensions, from the fastest to the slowest.
using Order = std::array<int, max_rank>;

[[nodiscard]] Order order_of(Layout layout, int rank);
[[nodiscard]] Order order_of(const ViewState& view);

/// A new view like `model`, with its entries packed in `order`.
[[nodiscard]] detail::SharedView allocate_like(const Device& device, const ViewState& model,
                                               const Order& order, const ViewOptions& options);

/// Such as "3 x 4".
[[nodiscard]] std::string describe_extents(const ViewState& view);

}  // namespace kiln::patterns
