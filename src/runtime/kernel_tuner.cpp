// The tuner's search over a kernel's macros.
#include <algorithm>

#include "kiln/tuner.hpp"
#include "runtime/source.hpp"
#include "support/fail.hpp"
#include "support/record.hpp"

namespace kiln {
namespace {

constexpr std::size_t most_variants = 4096;

struct Variant {
  std::string setting;  ///< Such as "BLOCK=256 UNROLL=4".
  Defines defines;
  std::vector<std::string> flags;
};

/// Every combination of the choices, starting with the defaults.
std::vector<Variant> variants_of(const TunableKernel& kernel) {
  std::vector<Variant> variants(1);
  for (const auto& [macro, values] : kernel.choices) {
    require(!values.empty(), "tuning '{}': macro {} has no value to try", kernel.name, macro);
    require(variants.size() * values.size() <= most_variants,
            "tuning '{}': the choices make more than {} variants", kernel.name, most_variants);
    std::vector<Variant> longer;
    for (const Variant& variant : variants) {
      for (const Define& value : values) {
        Variant& next = longer.emplace_back(variant);
        next.setting +=
            fmt::format("{}{}={}", next.setting.empty() ? "" : " ", macro, value.text());
        next.defines[macro] = value;
      }
    }
    variants = std::move(longer);
  }
  for (const std::string& flag : kernel.optional_flags) {
    require(2 * variants.size() <= most_variants,
            "tuning '{}': the choices make more than {} variants", kernel.name, most_variants);
    for (Variant variant : std::vector(variants)) {
      variant.setting += fmt::format("{}{}", variant.setting.empty() ? "" : " ", flag);
      variant.flags.push_back(flag);
      variants.push_back(std::move(variant));
    }
  }
  return variants;
}

BuildOptions options_of(const TunableKernel& kernel, const Variant& variant) {
  BuildOptions options = kernel.options;
  for (const auto& [macro, value] : variant.defines) options.defines[macro] = value;
  options.flags.insert(options.flags.end(), variant.flags.begin(), variant.flags.end());
  return options;
}

/// A winner was checked against the default, so it lasts only while what that includes stays too.
std::string key_of(const TunableKernel& kernel, const Variant& usual) {
  RecordWriter record;
  record.text(kernel.source.text).texts(kernel.optional_flags);
  record.text(detail::expand(kernel.source, options_of(kernel, usual)).fingerprint);
  detail::write_options(record, kernel.options);
  for (const auto& [macro, value] : kernel.options.defines) record.text(macro).text(value.text());
  for (const auto& [name, text] : kernel.options.headers) record.text(name).text(text);
  for (const auto& [macro, values] : kernel.choices) {
    record.text(macro).number(values.size());
    for (const Define& value : values) record.text(value.text());
  }
  return fmt::format("kernel {} {} {}", kernel.name, record.hash(), kernel.use);
}

/// Builds the variant with this setting, or the default if there is none.
Kernel build_variant(const Device& device, const TunableKernel& kernel,
                     const std::vector<Variant>& variants, std::string_view setting) {
  const auto found = std::ranges::find(variants, setting, &Variant::setting);
  const Variant& variant = found == variants.end() ? variants.front() : *found;
  return device.build(kernel.source, kernel.name, options_of(kernel, variant));
}

/// The contents of some buffers at one time.
class Snapshot {
 public:
  Snapshot(const Device& device, const std::vector<Memory>& buffers) : buffers_(buffers) {
    for (const Memory& buffer : buffers) {
      copies_.push_back(
          device.allocate_bytes(buffer.size_bytes()).with_element_type(buffer.element_type()));
      copies_.back().copy_from(buffer);
    }
  }

  void restore() const {
    for (std::size_t i = 0; i < buffers_.size(); ++i) buffers_[i].copy_from(copies_[i]);
  }

  void require_same_again() const {
    for (std::size_t i = 0; i < buffers_.size(); ++i) Tuner::require_same(buffers_[i], copies_[i]);
  }

 private:
  std::vector<Memory> buffers_;
  std::vector<Memory> copies_;
};

}  // namespace

Kernel Tuner::build(const TunableKernel& kernel) const {
  const std::vector<Variant> variants = variants_of(kernel);
  const std::string winner = recall(key_of(kernel, variants.front())).value_or("");
  return build_variant(device_, kernel, variants, winner);
}

TuningReport Tuner::tune(const TunableKernel& kernel,
                         const std::function<void(const Kernel&)>& launch,
                         const std::vector<Memory>& outputs) const {
  require(!outputs.empty(), "tuning '{}': with no outputs, no variant can be checked", kernel.name);
  const std::vector<Variant> variants = variants_of(kernel);
  std::vector<std::string> settings;
  settings.reserve(variants.size());
  for (const Variant& variant : variants) settings.push_back(variant.setting);

  const Snapshot before(device_, outputs);
  std::optional<Snapshot> expected;
  return search(key_of(kernel, variants.front()), settings, [&](const std::string& setting) {
    const Kernel variant = build_variant(device_, kernel, variants, setting);
    try {
      launch(variant);
      if (expected) {
        expected->require_same_again();
      } else {
        expected.emplace(device_, outputs);
      }
      const double seconds = time([&] { launch(variant); });
      before.restore();
      return seconds;
    } catch (...) {
      before.restore();
      throw;
    }
  });
}

}  // namespace kiln
