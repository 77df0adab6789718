#pragma once
#include <cstdint>

namespace kiln::fe {

/// What an operator keeps between its applications.
enum class Storage : std::uint8_t {
  automatic,      ///< Whichever of the others is fastest on the device, by their bytes and flops.
  linearisation,  ///< The whole matrix at each point, as the bake-off requires.
  intermediates,
  nothing,
};

}  // namespace kiln::fe
