#include <cstring>

#include "backends/gpu/api.hpp"
#include "support/fail.hpp"

namespace kiln::backend::gpu {

RuntimeCompiler::RuntimeCompiler(const SharedLibrary& library, std::string_view prefix,
                                 std::string_view product)
    : prefix_(prefix) {
  const auto bind = [&](auto& function, const std::string& name) {
    library.bind(function, (prefix_ + name).c_str());
  };
  bind(create_, "CreateProgram");
  bind(compile_, "CompileProgram");
  bind(destroy_, "DestroyProgram");
  bind(log_size_, "GetProgramLogSize");
  bind(log_, "GetProgramLog");
  bind(code_size_, fmt::format("Get{}Size", product));
  bind(code_, fmt::format("Get{}", product));
  bind(describe_, "GetErrorString");
}

Code RuntimeCompiler::compile(const Job& job, std::vector<std::string> flags) const {
  for (const std::string& path : job.include_paths) flags.push_back("-I" + path);
  std::vector<const char*> pointers;
  pointers.reserve(flags.size());
  for (const std::string& flag : flags) pointers.push_back(flag.c_str());

  Handle program = nullptr;
  Status status = create_(&program, job.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  Code code;
  if (status == 0) {
    status = compile_(program, static_cast<int>(pointers.size()), pointers.data());
    std::size_t bytes = 0;
    if (log_size_(program, &bytes) == 0 && bytes > 0) {
      code.log.resize(bytes);
      log_(program, code.log.data());
      code.log.resize(std::strlen(code.log.c_str()));
    }
    if (status == 0) status = code_size_(program, &bytes);
    if (status == 0) {
      code.bytes.resize(bytes);
      status = code_(program, code.bytes.data());
    }
    destroy_(&program);
  }
  if (status != 0) {
    fail(ErrorKind::compilation, "{} reports {}\n{}", prefix_, describe_(status),
         code.log.substr(0, 20'000));
  }
  return code;
}

}  // namespace kiln::backend::gpu
