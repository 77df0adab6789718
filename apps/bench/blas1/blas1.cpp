#include "bench/blas1/blas1.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/blas1/vendor_blas.hpp"
#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "cli/command.hpp"
#include "cli/value_list.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/vectors.hpp"

namespace kiln::bench {
namespace {

/// Its magnitude is 1, so that a vector that is scaled again and again stays in range.
constexpr double alpha = -1;

struct Vectors {
  Memory w;
  Memory x;
  Memory y;
  Memory scratch;
};

/// What a routine does at one entry: the new y, and the term that it sums.
struct Entry {
  double y;
  double term;
};

/// A call returns its sum, or 0 if it has none. A norm is returned squared.
struct Routine {
  std::string name;
  int accesses;  ///< Vectors read, and vectors written.
  int flops;     ///< For each entry.
  Entry (*plain)(double w, double x, double y);
  double (*ours)(const VectorKernels&, const Vectors&);
  double (*theirs)(const VendorBlas&, const Vectors&);
  std::string vendor_calls;
};

double square(double value) { return value * value; }

double weighted_by_blas(const VendorBlas& blas, const Vectors& v, const Memory& a,
                        const Memory& b) {
  blas.multiply(v.w, a, v.scratch);
  return blas.dot(v.scratch, b);
}

std::vector<Routine> all_routines() {
  using Ours = const VectorKernels&;
  using Theirs = const VendorBlas&;
  using V = const Vectors&;
  return {
      {"copy", 2, 0,
       [](double, double x, double) {
         return Entry{x, 0};
       },
       [](Ours k, V v) { return k.copy(v.x, v.y), 0.0; },
       [](Theirs b, V v) { return b.copy(v.x, v.y), 0.0; }, "copy"},
      {"scal", 2, 1,
       [](double, double, double y) {
         return Entry{alpha * y, 0};
       },
       [](Ours k, V v) { return k.scale(alpha, v.y), 0.0; },
       [](Theirs b, V v) { return b.scal(alpha, v.y), 0.0; }, "scal"},
      {"axpy", 3, 2,
       [](double, double x, double y) {
         return Entry{y + alpha * x, 0};
       },
       [](Ours k, V v) { return k.axpy(alpha, v.x, v.y), 0.0; },
       [](Theirs b, V v) { return b.axpy(alpha, v.x, v.y), 0.0; }, "axpy"},
      {"dot", 2, 2,
       [](double, double x, double y) {
         return Entry{y, x * y};
       },
       [](Ours k, V v) { return k.dot(v.x, v.y); }, [](Theirs b, V v) { return b.dot(v.x, v.y); },
       "dot"},
      {"norm", 1, 2,
       [](double, double x, double y) {
         return Entry{y, x * x};
       },
       [](Ours k, V v) { return square(k.norm(v.x)); },
       [](Theirs b, V v) { return square(b.nrm2(v.x)); }, "nrm2"},
      {"weighted-dot", 3, 3,
       [](double w, double x, double y) {
         return Entry{y, w * x * y};
       },
       [](Ours k, V v) { return k.weighted_dot(v.w, v.x, v.y); },
       [](Theirs b, V v) { return weighted_by_blas(b, v, v.x, v.y); }, "diagonal product, dot"},
      {"weighted-norm", 2, 3,
       [](double w, double x, double y) {
         return Entry{y, w * x * x};
       },
       [](Ours k, V v) { return square(k.weighted_norm(v.w, v.x)); },
       [](Theirs b, V v) { return weighted_by_blas(b, v, v.x, v.x); }, "diagonal product, dot"},
      {"axpy-weighted-dot", 4, 5,
       [](double w, double x, double y) {
         return Entry{y + alpha * x, w * square(y + alpha * x)};
       },
       [](Ours k, V v) { return k.axpy_weighted_dot(alpha, v.x, v.y, v.w); },
       [](Theirs b, V v) { return b.axpy(alpha, v.x, v.y), weighted_by_blas(b, v, v.y, v.y); },
       "axpy, diagonal product, dot"},
  };
}

/// Vectors of one size, on the host and on the device.
class Operands {
 public:
  Operands(const Device& device, std::size_t size, Precision precision)
      : w_(random_values(size, 1)), x_(random_values(size, 2)), y_(random_values(size, 3)) {
    for (double& weight : w_) weight = std::abs(weight);
    first_y_ = upload_reals(device, y_, precision);
    on_device_ = {upload_reals(device, w_, precision), upload_reals(device, x_, precision),
                  allocate_reals(device, size, precision), allocate_reals(device, size, precision)};
  }

  [[nodiscard]] const Vectors& on_device() const { return on_device_; }

  /// The error of `call` in its vector, or in its sum relative to the terms' magnitudes.
  [[nodiscard]] double error(const Routine& routine, const std::function<double()>& call) {
    on_device_.y.copy_from(first_y_);
    const double sum = call();
    read_reals(on_device_.y, result_);
    RelativeError error;
    long double expected = 0;
    double magnitude = 0;
    for (std::size_t i = 0; i < y_.size(); ++i) {
      const Entry entry = routine.plain(w_[i], x_[i], y_[i]);
      error.add(result_[i], entry.y);
      expected += entry.term;
      magnitude += std::abs(entry.term);
    }
    return error.value() + std::abs(static_cast<double>(sum - expected)) / std::max(magnitude, 1.0);
  }

 private:
  std::vector<double> w_, x_, y_, result_;
  Memory first_y_;
  Vectors on_device_;
};

std::unique_ptr<VendorBlas> try_open_blas(const Device& device, Precision precision) {
  try {
    return VendorBlas::open(
        device, precision == Precision::fp32 ? ElementType::float32 : ElementType::float64);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    cli::note(fmt::format("kiln: note: blas1 runs without a baseline: {}", error.what()));
    return nullptr;
  }
}

std::vector<Run> measure_routines(const Device& device, const std::vector<Routine>& routines,
                                  const std::vector<std::int64_t>& sizes, const Options& options) {
  const Precision precision = options.precision();
  const int bytes = scalar_bytes(precision);
  const std::string suffix = precision == Precision::fp32 ? "/fp32" : "";
  const VectorKernels kernels(device);
  const std::unique_ptr<VendorBlas> blas = try_open_blas(device, precision);
  const Stopwatch stopwatch = device_stopwatch(device);

  RunLog log(sizes.size() * routines.size());
  for (const std::int64_t size : sizes) {
    require_memory(device, 5.0 * bytes * static_cast<double>(size), fmt::format("blas1/n{}", size));
    Operands operands(device, size, precision);
    for (const Routine& routine : routines) {
      Run run{.name = fmt::format("blas1/{}/n{}{}", routine.name, size, suffix),
              .benchmark = "blas1",
              .series = routine.name + suffix,
              .size = size,
              .bytes = static_cast<double>(size * routine.accesses * bytes),
              .flops = static_cast<double>(size * routine.flops)};
      const auto ours = [&] { return routine.ours(kernels, operands.on_device()); };
      run.error = require_rounding_error(operands.error(routine, ours), bytes, run.name);
      run.time = time_calls(stopwatch, ours, options.trials);
      if (blas) {
        const auto theirs = [&] { return routine.theirs(*blas, operands.on_device()); };
        // Its error is reported and not limited: a long sum in FP32 may lose any number of digits.
        const double error = operands.error(routine, theirs);
        run.baseline = {blas->name(), routine.vendor_calls,
                        time_calls(stopwatch, theirs, options.trials), error};
      }
      log.add(std::move(run));
    }
  }
  return log.runs();
}

}  // namespace

Job plan_blas1(const Device& device, const Options& options) {
  const std::vector<Routine> routines = cli::choose("--kernel", options.kernels, all_routines());
  const char* const large = device.info().is_gpu ? "64M" : "32M";
  const std::vector<std::int64_t> sizes =
      cli::parse_values("--dofs", options.dofs.empty() ? large : options.dofs,
                        cli::Spacing::doubling, cli::largest_size);
  return [=] { return measure_routines(device, routines, sizes, options); };
}

}  // namespace kiln::bench
