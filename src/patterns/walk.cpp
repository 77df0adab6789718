#include "patterns/walk.hpp"

#include <fmt/core.h>

namespace kiln::patterns {
namespace {

/// Declares `digit0`, `digit1`...: `number` in the mixed radix of the box.
std::string digits(const Shape& shape, int rank, std::string number) {
  std::string text;
  for (int k = 0; k + 1 < rank; ++k) {
    const int d = shape.order[k];
    const std::string quotient =
        shape.is_wide ? fmt::format("{} / radix{}", number, d)
                      : fmt::format("(int)((ulong)(uint){0} * factor{1} >> shift{1})", number, d);
    text += fmt::format(
        "const kiln_count rest{0} = {1}; const kiln_count digit{0} = {2} - rest{0} * radix{0}; ", d,
        quotient, number);
    number = fmt::format("rest{}", d);
  }
  return text + fmt::format("const kiln_count digit{} = {}; ", shape.order[rank - 1], number);
}

std::string flat_indices(const Shape& shape, int rank) {
  std::string text = digits(shape, rank, "position");
  for (int d = 0; d < rank; ++d)
    text += fmt::format("const kiln_count i{0} = first{0} + digit{0}; ", d);
  return "#define LOCATE_POINT " + text + "\n";
}

std::string gpu_flat(const Shape& shape, int rank) {
  return "#define PLACES BLOCK\n"
         "#define LOCATE_TILE\n"
         "#define LOCATE_PLACE const kiln_count start = tile * (BLOCK * STEPS) + place;\n"
         "#define IS_INSIDE true\n#define STRIDE BLOCK\n#define LIMIT points\n" +
         flat_indices(shape, rank);
}

std::string gpu_tiled(const Shape& shape, int rank) {
  std::array<int, max_rank> extents{};
  extents.fill(1);
  std::array<std::string, max_rank> offsets;
  int places = 1;
  int stride = 1;
  for (int k = 0; k < shape.level_count; ++k) {
    const auto [d, size] = shape.levels[k];
    if (k == shape.step_level) {
      stride = extents[d];
    } else {
      offsets[d] += fmt::format(" + (int)((uint)place / {} % {}) * {}", places, size, extents[d]);
      places *= size;
    }
    extents[d] *= size;
  }
  const int walked = shape.levels[shape.step_level].dimension;
  std::string place;
  std::string inside = "true";
  for (int d = 0; d < rank; ++d) {
    place += fmt::format("const kiln_count {1} = tile{0} + digit{0} * {2}{3}; ", d,
                         d == walked ? "start" : fmt::format("i{}", d), extents[d], offsets[d]);
    if (d != walked) inside += fmt::format(" && i{0} < last{0}", d);
    if (d != walked && d == shape.order[0]) inside += fmt::format(" && i{0} >= first{0}", d);
  }
  return fmt::format(
      "#define PLACES {0}\n#define LOCATE_TILE {1}\n#define LOCATE_PLACE {2}\n"
      "#define IS_INSIDE ({3})\n#define STRIDE {4}\n#define LIMIT last{5}\n"
      "#define LOCATE_POINT const kiln_count i{5} = position;\n",
      places, digits(shape, rank, "tile"), place, inside, stride, walked);
}

std::string cpu_tiled(const Shape& shape, int rank) {
  std::string tile = digits(shape, rank, "tile");
  std::string loops;
  for (int k = rank - 1; k >= 0; --k) {
    const int d = shape.order[k];
    tile += fmt::format(
        "const long from{0} = first{0} + (long)digit{0} * tile{0}; "
        "const long to{0} = LEAST(from{0} + tile{0}, last{0}); ",
        d);
    if (k > 0) loops += fmt::format("for (long i{0} = from{0}; i{0} < to{0}; ++i{0}) ", d);
  }
  return fmt::format("#define LOCATE_TILE {}\n#define FOR_EACH_ROW {}\n", tile, loops);
}

}  // namespace

std::string walk_macros(const Shape& shape, int rank) {
  if (shape.is_gpu) return shape.is_tiled ? gpu_tiled(shape, rank) : gpu_flat(shape, rank);
  return fmt::format("#define FASTEST(name) name##{}\n#define SECOND(name) name##{}\n",
                     shape.order[0], shape.order[1]) +
         (shape.is_tiled ? cpu_tiled(shape, rank) : flat_indices(shape, rank));
}

}  // namespace kiln::patterns
