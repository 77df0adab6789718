#pragma once
#include <functional>
#include <string>

#include "engine/generator/glue.hpp"

namespace kiln::engine {

/// Where a schedule keeps the numbers of the current point.
struct PointAccess {
  /// An expression for an input.
  std::function<std::string(const Quantity&)> read;
  /// Writes the statement that stores an output.
  std::function<void(const Quantity&, const std::string& expression)> write;
  /// An expression for the quadrature weight.
  std::string weight;
  /// Writes the statement that adds to the energy.
  std::function<void(const std::string& expression)> add_energy;
};

/// Writes the work at one point: read every input, call the point function, write every output.
/// An output may therefore take an input's place.
void write_point(Glue& glue, const PointAccess& access);

/// A name that can stand between the quotes of an #include.
[[nodiscard]] std::string include_name(std::string name);

/// Declares the point function's arguments, and reads the inputs that have a channel.
void declare_ports(Glue& glue, const PointAccess& access);

/// Calls the point function with 1 in one number of the active inputs of a diagonal's `block`, and
/// 0 in all others. `quantity` is an expression for one more than its direction.
void feed(Glue& glue, int block, const std::string& quantity, const std::string& component);

/// Writes the call, with the arrays `in0`, ... and `out0`, ... as its arguments.
void call_point_function(Glue& glue);

/// `kiln_point`, through which a kernel calls the user's function.
[[nodiscard]] std::string point_signature(const Definition& all);
/// Ends `code` with the user's text and `kiln_point`. They come last, so that the user's macros and
/// Kiln's stay apart.
[[nodiscard]] Generated with_point_function(Code code, const Definition& all);

/// Whether the next kernel, unless it is a twin, takes this input's own vector and no array.
[[nodiscard]] bool is_read_in_place(const Definition& all, std::size_t input);

/// The point function alone, as `kiln_operator`. It takes the number of points, the context, and an
/// array [entry][point] for each field. As a twin, it has one thread and those hold doubles.
[[nodiscard]] Generated generate_point_kernel(const Definition& all, bool as_twin = false);

}  // namespace kiln::engine
