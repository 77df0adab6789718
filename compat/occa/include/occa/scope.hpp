#pragma once
#include <occa/current_device.hpp>

// Kernels written inside host code.
namespace occa {

/// A named value that an inline kernel takes as a parameter.
class scopeKernelArg {
 public:
  scopeKernelArg(std::string variable, const memory& handle)
      : name(std::move(variable)),
        value(handle),
        dtype(handle.dtype()),
        device(handle.getDevice()),
        isPointer(true) {}

  template <class T>
  scopeKernelArg(std::string variable, T* address)
      : name(std::move(variable)),
        value(address),
        dtype(occa::dtype::get<T>()),
        isPointer(true),
        isConst(std::is_const_v<T>) {}

  template <class T, detail::When<!std::is_convertible_v<T, memory> && !std::is_pointer_v<T>> = 0>
  scopeKernelArg(std::string variable, T number)
      : name(std::move(variable)), value(number), dtype(occa::dtype::get<T>()), isConst(true) {}

  /// Such as "const float* x".
  [[nodiscard]] std::string getDeclaration() const;

  std::string name;
  kernelArg value;
  dtype_t dtype;
  occa::device device;  ///< Empty unless the value is memory.
  bool isPointer = false;
  bool isConst = false;
};

/// The variables and build properties of an inline kernel.
class scope {
 public:
  scope() = default;
  scope(occa::device target) : device(std::move(target)) {}
  scope(json build_props) : props(std::move(build_props)) {}
  scope(std::initializer_list<scopeKernelArg> variables, json build_props = json())
      : props(std::move(build_props)) {
    for (const scopeKernelArg& variable : variables) add(variable);
  }

  /// Replaces any variable of the same name.
  void add(const scopeKernelArg& variable);
  template <class T>
  void add(const std::string& name, const T& value) {
    add(scopeKernelArg(name, value));
  }

  scope& operator+=(const scope& other);
  scope operator+(const scope& other) const { return scope(*this) += other; }
  [[nodiscard]] int size() const { return static_cast<int>(args.size()); }

  /// That of its memory, else `device`, else the current one.
  [[nodiscard]] occa::device getDevice() const;

  json props;
  occa::device device;
  std::vector<scopeKernelArg> args;
};

/// Runs `source`, the body of a kernel, on the variables of a scope. It builds once for each
/// device, set of types and set of properties.
class kernelBuilder {
 public:
  kernelBuilder(std::string source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  [[nodiscard]] const std::string& getKernelName() const { return name_; }
  void run(const scope& variables = scope()) const;

 private:
  std::string source_;
  std::string name_;
};

/// The text of a lambda, with the variables that it uses.
class baseFunction {
 public:
  baseFunction(occa::scope variables, const std::string& lambda_text, dtype_t result);

  /// The value for the build property `functions/NAME`.
  operator json() const;

  occa::scope scope;
  strVector parameters;  ///< Their declarations.
  std::string body;      ///< With its braces.
  dtype_t returnType;
};

template <class Signature>
class function;

template <class Result, class... Parameters>
class function<Result(Parameters...)> : public baseFunction {
 public:
  using result_type = Result;
  function(occa::scope variables, const std::string& lambda_text)
      : baseFunction(std::move(variables), lambda_text, dtype::get<Result>()) {}
};

namespace detail {

template <class Lambda, class Result, class... Parameters>
function<Result(Parameters...)> function_for(Result (Lambda::*)(Parameters...) const);

template <class Lambda>
auto capture(const char* text, const scope& variables, const Lambda& /*lambda*/) {
  return decltype(function_for(&Lambda::operator()))(variables, text);
}

template <class Lambda>
auto capture(const char* text, const Lambda& lambda) {
  return capture(text, scope(), lambda);
}

}  // namespace detail
}  // namespace occa

/// Inside `OCCA_FUNCTION`, stands for the kernel text in its string, such as "@inner".
inline void OKL(const std::string& /*text*/) {}

/// `OCCA_FUNCTION([scope,] lambda)` keeps a lambda's text, to be compiled for a device.
#define OCCA_FUNCTION(...) OCCA_CAPTURE_EXPANDED(__VA_ARGS__)
#define OCCA_CAPTURE_EXPANDED(...) ::occa::detail::capture(#__VA_ARGS__, __VA_ARGS__)

/// `OCCA_JIT(scope, (loops))` builds and launches the loops as a kernel.
#undef OCCA_JIT
#define OCCA_JIT(variables, source) ::occa::kernelBuilder(#source, "occa_jit").run(variables)
