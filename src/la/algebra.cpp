#include "kiln/la/algebra.hpp"

#include <algorithm>
#include <numeric>

#include "engine/reals.hpp"
#include "kiln/vectors.hpp"
#include "runtime/turns.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Apply = LinearOperator::Apply;
using Blocks = std::vector<std::vector<std::optional<LinearOperator>>>;

/// A map from the inputs of `right` to the outputs of `left`.
LinearOperator between(const LinearOperator& left, const LinearOperator& right, Apply apply) {
  require(left.device() == right.device() && left.precision() == right.precision(),
          "linear operators that are combined have one device and one precision");
  return LinearOperator(left.device(), left.size(), right.input_size(), std::move(apply),
                        left.precision())
      .with_gather_scatter(left.gather_scatter(), right.input_gather_scatter());
}

LinearOperator sum(const LinearOperator& a, const LinearOperator& b) {
  require(a.size() == b.size() && a.input_size() == b.input_size(),
          "a map from {} entries to {} cannot be added to one from {} to {}", b.input_size(),
          b.size(), a.input_size(), a.size());
  LinearOperator result = between(a, b, [a, b](const Memory& x, const Memory& y) {
                            a.apply(x, y);
                            b.apply_add(x, y);
                          }).with_apply_add([a, b](const Memory& x, const Memory& y) {
    a.apply_add(x, y);
    b.apply_add(x, y);
  });
  if (!a.has_diagonal() || !b.has_diagonal()) return result;
  return result.with_diagonal([a, b](const Memory& diagonal) {
    const Memory other = b.allocate_vector();
    a.diagonal(diagonal);
    b.diagonal(other);
    if (a.size() > 0) VectorKernels(a.device()).axpy(1, other, diagonal);
  });
}

LinearOperator scaled(double factor, const LinearOperator& a) {
  const auto scale = [factor, vectors = VectorKernels(a.device())](const Memory& y) {
    if (!y.empty()) vectors.scale(factor, y);
  };
  LinearOperator result = between(a, a, [a, scale](const Memory& x, const Memory& y) {
    a.apply(x, y);
    scale(y);
  });
  if (!a.has_diagonal()) return result;
  return result.with_diagonal([a, scale](const Memory& diagonal) {
    a.diagonal(diagonal);
    scale(diagonal);
  });
}

LinearOperator product(const LinearOperator& a, const LinearOperator& b) {
  require(a.input_size() == b.size(), "a map from {} entries cannot follow one to {}",
          a.input_size(), b.size());
  const auto ending_in = [a, b, middle = b.allocate_vector(),
                          turns = std::make_shared<detail::Turns>()](auto last) {
    return [=](const Memory& x, const Memory& y) {
      const auto turn = turns->take(a.device());
      b.apply(x, middle);
      (a.*last)(middle, y);
    };
  };
  return between(a, b, ending_in(&LinearOperator::apply))
      .with_apply_add(ending_in(&LinearOperator::apply_add));
}

/// Vectors that lie one after another.
class Layout {
 public:
  void append(std::size_t size, const GatherScatter& joined) {
    starts_.push_back(starts_.back() + size);
    joins_.push_back(joined);
  }
  [[nodiscard]] std::size_t size() const { return starts_.back(); }
  [[nodiscard]] std::size_t size(std::size_t i) const { return starts_[i + 1] - starts_[i]; }
  [[nodiscard]] Memory part(const Memory& whole, std::size_t i, Precision precision) const {
    return engine::slice_reals(whole, starts_[i], size(i), precision);
  }

  [[nodiscard]] GatherScatter joined(const Device& device) const {
    const auto any = std::ranges::find_if(joins_, &GatherScatter::operator bool);
    if (any == joins_.end()) return {};
    std::vector<std::int64_t> labels(size(), -1);
    for (std::size_t i = 0; i < joins_.size(); ++i) {
      if (!joins_[i]) continue;
      std::ranges::transform(joins_[i].number_unknowns(size(i)), labels.data() + starts_[i],
                             [&](std::int64_t number) { return number * joins_.size() + i; });
    }
    return {device, any->comm(), labels};
  }

 private:
  std::vector<std::size_t> starts_{0};
  std::vector<GatherScatter> joins_;
};

/// The first block of a row.
const LinearOperator& first_of(const Blocks& rows, std::size_t i, const char* what) {
  const auto first = std::ranges::find_if(rows[i], &std::optional<LinearOperator>::has_value);
  require(first != rows[i].end(), "{} {} of a block operator is empty", what, i);
  return **first;
}

Blocks mirrored(const Blocks& rows) {
  Blocks columns(rows.front().size());
  for (const auto& row : rows) {
    require(row.size() == columns.size(), "the rows of a block operator differ in length");
    for (std::size_t j = 0; j < row.size(); ++j) columns[j].push_back(row[j]);
  }
  return columns;
}

LinearOperator from_blocks(const Blocks& rows, const Layout& out, const Layout& in) {
  const LinearOperator& any = first_of(rows, 0, "row");
  const Precision precision = any.precision();
  const auto apply = [=](const Memory& x, const Memory& y) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto step = &LinearOperator::apply;
      for (std::size_t j = 0; j < rows[i].size(); ++j) {
        if (!rows[i][j]) continue;
        (*rows[i][j].*step)(in.part(x, j, precision), out.part(y, i, precision));
        step = &LinearOperator::apply_add;
      }
    }
  };
  LinearOperator result(any.device(), out.size(), in.size(), apply, precision);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool is_square = rows.size() == rows[i].size() && out.size(i) == in.size(i);
    if (!is_square || (rows[i][i] && !rows[i][i]->has_diagonal())) return result;
  }
  return result.with_diagonal([=](const Memory& diagonal) {
    diagonal.zero();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i][i]) rows[i][i]->diagonal(out.part(diagonal, i, precision));
    }
  });
}

}  // namespace

LinearOperator operator+(const LinearOperator& a, const LinearOperator& b) {
  if (!a.has_transpose() || !b.has_transpose()) return sum(a, b);
  return sum(a, b).with_transpose(sum(a.transposed(), b.transposed()));
}

LinearOperator operator-(const LinearOperator& a, const LinearOperator& b) { return -1 * b + a; }

LinearOperator operator*(double factor, const LinearOperator& a) {
  if (!a.has_transpose()) return scaled(factor, a);
  return scaled(factor, a).with_transpose(scaled(factor, a.transposed()));
}

LinearOperator operator*(const LinearOperator& a, const LinearOperator& b) {
  if (!a.has_transpose() || !b.has_transpose()) return product(a, b);
  return product(a, b).with_transpose(product(b.transposed(), a.transposed()));
}

LinearOperator identity(const LinearOperator& like) {
  const auto copy = [](const Memory& x, const Memory& y) { y.copy_from(x); };
  const LinearOperator result =
      LinearOperator(like.device(), like.size(), copy, like.precision())
          .with_gather_scatter(like.gather_scatter())
          .with_diagonal([device = like.device(), size = like.size(),
                          precision = like.precision()](const Memory& diagonal) {
            diagonal.copy_from(engine::upload_reals(device, std::vector(size, 1.0), precision));
          });
  return result.with_transpose(result);
}

LinearOperator blocks(const Blocks& rows) {
  require(!rows.empty(), "a block operator needs a row");
  Blocks columns = mirrored(rows);
  Layout out, in;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    out.append(first_of(rows, i, "row").size(), first_of(rows, i, "row").gather_scatter());
  }
  bool has_transpose = true;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const LinearOperator& first = first_of(columns, j, "column");
    in.append(first.input_size(), first.input_gather_scatter());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::optional<LinearOperator>& block = columns[j][i];
      if (!block) continue;
      require(block->size() == out.size(i) && block->input_size() == in.size(j),
              "block ({}, {}) maps {} entries to {}, but its column has {} and its row {}", i, j,
              block->input_size(), block->size(), in.size(j), out.size(i));
      has_transpose = has_transpose && block->has_transpose();
      if (has_transpose) block = block->transposed();
    }
  }
  const LinearOperator plain = from_blocks(rows, out, in);
  const LinearOperator result =
      plain.with_gather_scatter(out.joined(plain.device()), in.joined(plain.device()));
  return has_transpose ? result.with_transpose(from_blocks(columns, in, out)) : result;
}

}  // namespace kiln
