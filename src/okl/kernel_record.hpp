#pragma once
#include "okl/translate.hpp"
#include "support/record.hpp"

namespace kiln::okl {

/// A hash of the translator's own sources. What it wrote holds only for the same one.
extern const std::string_view translator_identity;

/// All of a kernel but its tree.
void write_kernel(RecordWriter& writer, const KernelInfo& kernel);
[[nodiscard]] KernelInfo read_kernel(RecordReader& reader);

}  // namespace kiln::okl
