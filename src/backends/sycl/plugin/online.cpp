#include "backends/sycl/plugin/online.hpp"

namespace kiln::backend::sycl_plugin {

// Earlier releases cannot hand over what they compile, so Kiln could not cache it.
#if defined(SYCL_EXT_ONEAPI_KERNEL_COMPILER) && \
    defined(SYCL_EXT_ONEAPI_DEVICE_IMAGE_BACKEND_CONTENT)

namespace {

namespace extensions = sycl::ext::oneapi::experimental;
using Bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;
using Input = OnlineBuilder::Input;

extensions::source_language language_of(Input input) {
  return input == Input::sycl    ? extensions::source_language::sycl
         : input == Input::spirv ? extensions::source_language::spirv
                                 : extensions::source_language::opencl;
}

class BundleFunction final : public Function {
 public:
  explicit BundleFunction(sycl::kernel kernel) : kernel_(std::move(kernel)) {}

  void launch(Queue& queue, const Call& call) override {
    static_cast<LaunchingQueue&>(queue).launch(call, [&](void* native_queue, void* range) {
      static_cast<sycl::queue*>(native_queue)->submit([&](sycl::handler& handler) {
        for (int i = 0; i < std::ssize(call.arguments); ++i) {
          if (call.slots[i].is_pointer) {
            handler.set_arg(i, *static_cast<void**>(call.arguments[i]));
          } else {
            handler.set_arg(i, extensions::raw_kernel_arg(call.arguments[i], call.slots[i].bytes));
          }
        }
        handler.parallel_for(*static_cast<sycl::nd_range<3>*>(range), kernel_);
      });
    });
  }

 private:
  sycl::kernel kernel_;
};

class BundleModule final : public Module {
 public:
  BundleModule(std::vector<Bundle> bundles, std::string prefix)
      : bundles_(std::move(bundles)), prefix_(std::move(prefix)) {}

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    return guarded("load a kernel", [&]() -> std::unique_ptr<Function> {
      const std::string name = prefix_ + entry.name;
      for (Bundle& bundle : bundles_) {
        if (!bundle.ext_oneapi_has_kernel(name)) continue;
        return std::make_unique<BundleFunction>(bundle.ext_oneapi_get_kernel(name));
      }
      return nullptr;
    });
  }

 private:
  std::vector<Bundle> bundles_;
  std::string prefix_;
};

class KernelCompiler final : public OnlineBuilder {
 public:
  KernelCompiler(sycl::device device, sycl::context context)
      : device_(std::move(device)), context_(std::move(context)) {}

  [[nodiscard]] bool accepts(Input input) const override {
    return sycl::device(device_).ext_oneapi_can_build(language_of(input));
  }

  [[nodiscard]] std::string identity() const override {
    return "kernel_compiler " + std::to_string(__SYCL_COMPILER_VERSION) + ", driver " +
           device_.get_info<sycl::info::device::driver_version>();
  }

  [[nodiscard]] std::vector<std::string> to_spirv(const std::string& source,
                                                  const std::vector<std::string>& flags,
                                                  std::string& log) const override {
    return guarded("compile a kernel", [&] {
      std::vector<std::string> modules;
      for (const auto& image : build(Input::sycl, source, flags, log)) {
        const std::vector<std::byte> bytes = image.ext_oneapi_get_backend_content();
        modules.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      }
      return modules;
    });
  }

  [[nodiscard]] std::unique_ptr<Module> load(Input input, const std::vector<std::string>& parts,
                                             const std::vector<std::string>& flags) const override {
    return guarded("load a kernel", [&] {
      std::vector<Bundle> bundles;
      std::string log;
      for (const std::string& part : parts) {
        const auto* bytes = reinterpret_cast<const std::byte*>(part.data());
        bundles.push_back(input == Input::spirv
                              ? build(input, std::vector(bytes, bytes + part.size()), flags, log)
                              : build(input, part, flags, log));
      }
      // This is how DPC++ names the kernel of a free function.
      return std::make_unique<BundleModule>(std::move(bundles),
                                            input == Input::spirv ? "__sycl_kernel_" : "");
    });
  }

 private:
  template <class Text>
  Bundle build(Input input, const Text& text, const std::vector<std::string>& flags,
               std::string& log) const {
    auto source = extensions::create_kernel_bundle_from_source(context_, language_of(input), text);
    return extensions::build(
        source, std::vector{device_},
        extensions::properties{extensions::build_options(flags), extensions::save_log(&log)});
  }

  sycl::device device_;
  sycl::context context_;
};

}  // namespace

std::shared_ptr<const OnlineBuilder> make_online_builder(sycl::device device,
                                                         sycl::context context) {
  return std::make_shared<KernelCompiler>(std::move(device), std::move(context));
}

#else

std::shared_ptr<const OnlineBuilder> make_online_builder(sycl::device /*device*/,
                                                         sycl::context /*context*/) {
  return nullptr;
}

#endif

}  // namespace kiln::backend::sycl_plugin
