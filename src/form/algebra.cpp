// Arithmetic and tensor algebra.
#include "kiln/form/algebra.hpp"

#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using form::describe;
using form::merged;
using form::number;
using form::Scalar;
using form::tabulate;

[[noreturn]] void refuse(std::string_view needs, const Expr& a, const Expr& b) {
  fail(ErrorKind::invalid_argument, "{}, but got {} and {}", needs, describe(a.shape()),
       describe(b.shape()));
}

/// The rows of a square matrix.
int side_of(const Expr& a, std::string_view user, int most = Expr::max_entries) {
  const Extents& shape = a.shape();
  require(shape.size() == 2 && shape[0] == shape[1], "{} takes a square matrix, not {}", user,
          describe(shape));
  require(shape[0] <= most, "{} takes a matrix of at most {} rows, not {}", user, most, shape[0]);
  return shape[0];
}

/// The product of two matrices that share `length`, whose entries make a tensor of `shape`.
Expr contract(const Expr& a, const Expr& b, int length, const Extents& shape) {
  const auto columns = std::ssize(b.entries()) / length;
  return tabulate(shape, merged(a.scope(), b.scope()), [&](int i) {
    Scalar sum = number(0);
    for (int k = 0; k < length; ++k) {
      sum = sum + a.entries()[i / columns * length + k] * b.entries()[k * columns + i % columns];
    }
    return sum;
  });
}

/// The signed minor of an entry of a matrix of `n` rows.
Scalar cofactor(const std::vector<Scalar>& a, int n, int row, int column) {
  if (n == 1) return number(1);
  if (n == 3) {
    const auto at = [&](int i, int j) { return a[(row + i) % 3 * 3 + (column + j) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  }
  std::vector<Scalar> rest;
  for (int i = 0; i < n * n; ++i) {
    if (i / n != row && i % n != column) rest.push_back(a[i]);
  }
  const Scalar minor = det(Expr({n - 1, n - 1}, rest)).entries()[0];
  return (row + column) % 2 == 0 ? minor : -minor;
}

}  // namespace

Expr operator+(const Expr& a) { return a; }

Expr operator-(const Expr& a) {
  return tabulate(a.shape(), a.scope(), [&](int i) { return -a.entries()[i]; });
}

Expr operator+(const Expr& a, const Expr& b) {
  const form::Scope scope = merged(a.scope(), b.scope());
  if (form::is_plain_zero(a)) return {b.shape(), b.entries(), scope};
  if (form::is_plain_zero(b)) return {a.shape(), a.entries(), scope};
  if (a.shape() != b.shape()) refuse("a sum or difference takes terms of one shape", a, b);
  return tabulate(a.shape(), scope, [&](int i) { return a.entries()[i] + b.entries()[i]; });
}

Expr operator-(const Expr& a, const Expr& b) { return a + -b; }

Expr operator*(const Expr& a, const Expr& b) {
  if (a.shape().empty() || b.shape().empty()) return outer(a, b);
  if (a.shape().size() != 2 || b.shape().size() > 2 || a.shape()[1] != b.shape()[0]) {
    refuse(
        "* takes a scalar factor, or a matrix and then a vector or matrix that fits it (see also "
        "dot, inner and outer)",
        a, b);
  }
  return dot(a, b);
}

Expr operator/(const Expr& a, const Expr& scalar) {
  if (!scalar.shape().empty()) refuse("/ divides by a scalar", a, scalar);
  if (!a.shape().empty()) return a * (1 / scalar);
  return {{}, {a.entries()[0] / scalar.entries()[0]}, merged(a.scope(), scalar.scope())};
}

Expr pow(const Expr& base, const Expr& exponent) {
  return as_number(exponent) == 2 ? inner(base, base) : call("pow", {base, exponent});
}

Expr as_vector(const std::vector<Expr>& entries) {
  for (const Expr& entry : entries)
    (void)form::scalar_of(entry, "each entry of a vector or matrix");
  return as_tensor(entries);
}

Expr as_matrix(const std::vector<std::vector<Expr>>& rows) {
  std::vector<Expr> vectors;
  vectors.reserve(rows.size());
  for (const std::vector<Expr>& row : rows) vectors.push_back(as_vector(row));
  return as_tensor(vectors);
}

Expr as_tensor(const std::vector<Expr>& slices) {
  require(!slices.empty(), "a vector or tensor needs at least one entry");
  form::Scope scope;
  for (const Expr& slice : slices) {
    if (slice.shape() != slices[0].shape())
      refuse("a tensor takes rows of one shape", slices[0], slice);
    scope = merged(scope, slice.scope());
  }
  Extents shape = slices[0].shape();
  shape.insert(shape.begin(), static_cast<int>(slices.size()));
  const std::size_t stride = slices[0].entries().size();
  return tabulate(shape, scope, [&](int i) { return slices[i / stride].entries()[i % stride]; });
}

Expr identity(int size) {
  return tabulate({size, size}, {}, [&](int i) { return number(i / size == i % size ? 1 : 0); });
}

Expr zero(const Extents& shape) {
  return tabulate(shape, {}, [](int) { return number(0); });
}

std::vector<Expr> split(const Expr& mixed) {
  const form::Leaf* first = mixed.entries()[0]->leaf.get();
  bool is_whole = first != nullptr && first->symbol && !first->symbol->fields.empty() &&
                  first->symbol->shape == mixed.shape();
  for (int i = 0; is_whole && i < std::ssize(mixed.entries()); ++i) {
    const form::Leaf* entry = mixed.entries()[i]->leaf.get();
    is_whole = entry != nullptr && entry->has_source_of(*first) && entry->entry == i;
  }
  require(is_whole, "split takes a whole function, test function or trial function");
  std::vector<Expr> fields;
  fields.reserve(first->symbol->fields.size());
  auto next = mixed.entries().begin();
  for (int field = 0; field < std::ssize(first->symbol->fields); ++field) {
    fields.push_back(tabulate(form::field_shape(*first->symbol, field), mixed.scope(),
                              [&](int) { return *next++; }));
  }
  return fields;
}

std::optional<double> as_number(const Expr& a) {
  if (!a.shape().empty() || !form::is_number(a.entries()[0])) return std::nullopt;
  return a.entries()[0]->value;
}

Expr inner(const Expr& a, const Expr& b) {
  if (a.shape() != b.shape()) refuse("inner takes operands of one shape", a, b);
  return contract(a, b, static_cast<int>(a.entries().size()), {});
}

Expr dot(const Expr& a, const Expr& b) {
  if (a.shape().empty() && b.shape().empty()) return outer(a, b);
  if (a.shape().empty() || b.shape().empty() || a.shape().back() != b.shape()[0]) {
    refuse("dot needs the last axis of one operand to match the first of the other", a, b);
  }
  Extents shape(a.shape().begin(), a.shape().end() - 1);
  shape.insert(shape.end(), b.shape().begin() + 1, b.shape().end());
  return contract(a, b, b.shape()[0], shape);
}

Expr outer(const Expr& a, const Expr& b) {
  Extents shape = a.shape();
  shape.insert(shape.end(), b.shape().begin(), b.shape().end());
  return contract(a, b, 1, shape);
}

Expr cross(const Expr& a, const Expr& b) {
  if (a.shape() != Extents{3} || b.shape() != Extents{3})
    refuse("cross takes two vectors of 3", a, b);
  return tabulate({3}, merged(a.scope(), b.scope()), [&](int i) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    return a.entries()[j] * b.entries()[k] - a.entries()[k] * b.entries()[j];
  });
}

Expr perp(const Expr& a) {
  require(a.shape() == Extents{2}, "perp takes a vector of 2, not {}", describe(a.shape()));
  return as_vector({-a[1], a[0]});
}

Expr transpose(const Expr& a) {
  if (a.shape().empty()) return a;
  require(a.shape().size() == 2, "transpose takes a matrix, not {}", describe(a.shape()));
  const int rows = a.shape()[0], columns = a.shape()[1];
  return tabulate({columns, rows}, a.scope(),
                  [&](int i) { return a.entries()[i % rows * columns + i / rows]; });
}

Expr sym(const Expr& a) {
  side_of(a, "sym");
  return 0.5 * (a + transpose(a));
}

Expr skew(const Expr& a) {
  side_of(a, "skew");
  return 0.5 * (a - transpose(a));
}

Expr dev(const Expr& a) {
  const int n = side_of(a, "dev");
  return a - tr(a) * (1.0 / n) * identity(n);
}

Expr tr(const Expr& a) { return inner(a, identity(side_of(a, "tr"))); }

Expr det(const Expr& a) {
  if (a.shape().empty()) return a;
  side_of(a, "det", 4);
  return dot(a[0], cofac(a)[0]);
}

Expr inv(const Expr& a) {
  if (a.shape().empty()) return 1 / a;
  side_of(a, "inv", 4);
  return transpose(cofac(a)) / det(a);
}

Expr cofac(const Expr& a) {
  const int n = side_of(a, "cofac", 4);
  return tabulate(a.shape(), a.scope(),
                  [&](int i) { return cofactor(a.entries(), n, i / n, i % n); });
}

}  // namespace kiln::fe
