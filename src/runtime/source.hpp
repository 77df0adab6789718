#pragma once
// From a user's source and options to text for a back end's compiler.
#include <string>
#include <vector>

#include "kiln/build.hpp"
#include "okl/preprocessor.hpp"
#include "okl/translate.hpp"
#include "runtime/backend.hpp"
#include "support/record.hpp"

namespace kiln::detail {

/// A source with its defines and includes settled.
struct ExpandedSource {
  std::string name;
  okl::Preprocessed tokens;  ///< For OKL.
  std::string native_text;   ///< For a native source, which its own compiler preprocesses.
  std::vector<std::string> native_include_paths;
  /// Changes whenever the source or anything that it includes does.
  std::string fingerprint;
};

[[nodiscard]] ExpandedSource expand(const Source& source, const BuildOptions& options);

/// Text that expands to the same program with no defines or include paths.
[[nodiscard]] std::string self_contained_text(const ExpandedSource& source);

/// The options that still matter once a source is expanded.
void write_options(RecordWriter& writer, const BuildOptions& options);
[[nodiscard]] BuildOptions read_options(RecordReader& reader);

/// `gpu_compute_units` is 0 where there is no GPU at hand.
[[nodiscard]] okl::Translation translate_for(const backend::Target& target,
                                             const ExpandedSource& source,
                                             const BuildOptions& options, int gpu_compute_units);

}  // namespace kiln::detail
