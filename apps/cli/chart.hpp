#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

struct Point {
  double x = 0;
  double y = 0;
  std::string label;  ///< Shown under the pointer. A point without one has no mark.
};

enum class Stroke { solid, dashed, none };

struct Curve {
  std::string name;  ///< For the legend, which leaves out curves without one.
  int colour = 0;
  Stroke stroke = Stroke::solid;
  std::vector<Point> points;
};

/// Curves of finite values, which on a logarithmic axis are positive.
struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  bool is_y_logarithmic = false;
  std::vector<Curve> curves;
  bool is_x_logarithmic = true;
};

/// An element for an HTML page.
[[nodiscard]] std::string to_svg(const Chart& chart);
/// The content of an .svg file.
[[nodiscard]] std::string to_svg_file(const Chart& chart);

/// `text` as the content of an XML or HTML element or attribute.
[[nodiscard]] std::string escape_markup(std::string_view text);

}  // namespace kiln::cli
