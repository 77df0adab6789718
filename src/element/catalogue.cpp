#include "element/catalogue.hpp"

#include <map>
#include <mutex>
#include <tuple>

namespace kiln::fe {

const Element& element_of(Family family, Shape cell, int order, Spacing spacing) {
  static std::mutex mutex;
  static std::map<std::tuple<Family, Shape, int, Spacing>, Element> known;
  const std::lock_guard lock(mutex);
  return known.try_emplace({family, cell, order, spacing}, family, cell, order, spacing)
      .first->second;
}

}  // namespace kiln::fe
