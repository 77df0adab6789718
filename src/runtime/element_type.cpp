#include "kiln/element_type.hpp"

#include <array>

namespace kiln {
namespace {

struct Description {
  std::string_view name;
  std::size_t bytes;
};

constexpr std::array<Description, 12> descriptions{{{"raw bytes", 1},
                                                    {"bool", 1},
                                                    {"char", 1},
                                                    {"unsigned char", 1},
                                                    {"short", 2},
                                                    {"unsigned short", 2},
                                                    {"int", 4},
                                                    {"unsigned int", 4},
                                                    {"long", 8},
                                                    {"unsigned long", 8},
                                                    {"float", 4},
                                                    {"double", 8}}};

}  // namespace

std::string_view to_string(ElementType type) noexcept {
  return descriptions[static_cast<std::size_t>(type)].name;
}

std::size_t size_of(ElementType type) noexcept {
  return descriptions[static_cast<std::size_t>(type)].bytes;
}

}  // namespace kiln
