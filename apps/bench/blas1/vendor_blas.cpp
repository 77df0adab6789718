#include "bench/blas1/vendor_blas.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "bench/measure/library.hpp"
#include "kiln/interop.hpp"

namespace kiln::bench {
namespace {

template <class Real>
int count(const Memory& vector) {
  return static_cast<int>(vector.size_bytes() / sizeof(Real));
}

std::vector<std::string> cublas_files() {
  std::vector<std::string> files;
  const char* const home = std::getenv("CUDA_HOME");
  const std::string root = home != nullptr ? home : "/usr/local/cuda";
  for (const std::string& folder : {std::string(), root + "/lib64/", root + "/lib/"}) {
    for (const char* version : {"", ".13", ".12"})
      files.push_back(folder + "libcublas.so" + version);
  }
  return files;
}

template <class Real>
class Cublas final : public VendorBlas {
 public:
  explicit Cublas(const Device& device)
      : current_(make_current(device)), library_("cuBLAS", cublas_files()) {
    check(library_.call("cublasCreate_v2", &handle_));
    check(library_.call("cublasSetStream_v2", handle_, device.stream().native_handle()));
  }
  ~Cublas() override { destroy_(handle_); }

  [[nodiscard]] std::string name() const override { return "cuBLAS"; }

  void copy(const Memory& x, const Memory& y) const override {
    call("copy_v2", count<Real>(x), x.address(), 1, y.address(), 1);
  }
  void scal(double alpha, const Memory& x) const override {
    const auto factor = static_cast<Real>(alpha);
    call("scal_v2", count<Real>(x), &factor, x.address(), 1);
  }
  void axpy(double alpha, const Memory& x, const Memory& y) const override {
    const auto factor = static_cast<Real>(alpha);
    call("axpy_v2", count<Real>(x), &factor, x.address(), 1, y.address(), 1);
  }
  [[nodiscard]] double dot(const Memory& x, const Memory& y) const override {
    Real result = 0;
    call("dot_v2", count<Real>(x), x.address(), 1, y.address(), 1, &result);
    return result;
  }
  [[nodiscard]] double nrm2(const Memory& x) const override {
    Real result = 0;
    call("nrm2_v2", count<Real>(x), x.address(), 1, &result);
    return result;
  }
  void multiply(const Memory& w, const Memory& x, const Memory& y) const override {
    constexpr int from_the_left = 0;
    const int n = count<Real>(x);
    call("dgmm", from_the_left, n, 1, x.address(), n, w.address(), 1, y.address(), n);
  }

 private:
  static void check(int status) {
    if (status != 0)
      throw Error(ErrorKind::device, fmt::format("cuBLAS failed: status {}", status));
  }

  template <class... Arguments>
  void call(const std::string& routine, Arguments... arguments) const {
    check(library_.call((sizeof(Real) == 4 ? "cublasS" : "cublasD") + routine, handle_,
                        arguments...));
  }

  std::shared_ptr<void> current_;
  Library library_;
  int (*destroy_)(void*) = reinterpret_cast<int (*)(void*)>(library_.symbol("cublasDestroy_v2"));
  void* handle_ = nullptr;
};

template <class Real>
class OpenBlas final : public VendorBlas {
 public:
  explicit OpenBlas(const Device& device)
      : library_("OpenBLAS", {"libopenblas.so.0", "libopenblas.so"}) {
    library_.call<void>("openblas_set_num_threads", device.info().compute_units);
  }

  [[nodiscard]] std::string name() const override { return "OpenBLAS"; }

  void copy(const Memory& x, const Memory& y) const override {
    call<void>("copy", count<Real>(x), x.address(), 1, y.address(), 1);
  }
  void scal(double alpha, const Memory& x) const override {
    call<void>("scal", count<Real>(x), static_cast<Real>(alpha), x.address(), 1);
  }
  void axpy(double alpha, const Memory& x, const Memory& y) const override {
    call<void>("axpy", count<Real>(x), static_cast<Real>(alpha), x.address(), 1, y.address(), 1);
  }
  [[nodiscard]] double dot(const Memory& x, const Memory& y) const override {
    return call<Real>("dot", count<Real>(x), x.address(), 1, y.address(), 1);
  }
  [[nodiscard]] double nrm2(const Memory& x) const override {
    return call<Real>("nrm2", count<Real>(x), x.address(), 1);
  }
  void multiply(const Memory& w, const Memory& x, const Memory& y) const override {
    // A triangular band matrix with no band but its diagonal.
    constexpr int column_major = 102;
    constexpr int upper = 121;
    constexpr int not_transposed = 111;
    constexpr int not_unit = 131;
    copy(x, y);
    call<void>("tbmv", column_major, upper, not_transposed, not_unit, count<Real>(x), 0,
               w.address(), 1, y.address(), 1);
  }

 private:
  template <class Result, class... Arguments>
  Result call(const std::string& routine, Arguments... arguments) const {
    return library_.call<Result>((sizeof(Real) == 4 ? "cblas_s" : "cblas_d") + routine,
                                 arguments...);
  }

  Library library_;
};

template <class Real>
std::unique_ptr<VendorBlas> open_for(const Device& device) {
  if (device.backend() == "cuda") return std::make_unique<Cublas<Real>>(device);
  if (device.backend() == "cpu" || device.backend() == "serial") {
    return std::make_unique<OpenBlas<Real>>(device);
  }
  throw Error(ErrorKind::unavailable, "there is no BLAS for device " + device.name());
}

}  // namespace

std::unique_ptr<VendorBlas> VendorBlas::open(const Device& device, ElementType type) {
  return type == ElementType::float32 ? open_for<float>(device) : open_for<double>(device);
}

}  // namespace kiln::bench
