#include "okl/kernel_record.hpp"

#include "okl/host_code.hpp"

namespace kiln::okl {
namespace {

// One list of members serves both ways, so that the two cannot drift apart.
template <class Pass, class T>
void members(Pass& pass, T& x) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, Parameter>) {
    pass(x.name, x.type, x.place, x.is_pointer, x.is_const, x.scalar, x.lanes, x.size, x.alignment);
  } else if constexpr (std::is_same_v<Type, Entry>) {
    pass(x.name, x.extra, x.shared_bytes, x.dynamic_shared_bytes, x.max_group_size,
         x.sub_group_size, x.has_one_thread);
  } else if constexpr (std::is_same_v<Type, HostNode>) {
    pass(x.code, x.parts, x.kind, x.a, x.b, x.op, x.text);
  } else if constexpr (std::is_same_v<Type, LaunchPlan::Program>) {
    pass(x.kernel, x.parameters, x.functions, x.frame_bytes, x.max_axis_threads);
  } else {
    pass(x.name, x.place, x.parameters, x.entries);
  }
}

struct Writing {
  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }
  void put(const std::string& text) { writer.text(text); }
  template <class T>
  void put(const std::vector<T>& list) {
    writer.number(list.size());
    for (const T& item : list) members(*this, item);
  }
  template <class Number>
  void put(Number number) {
    writer.number(static_cast<std::uint64_t>(number));
  }

  RecordWriter& writer;
};

struct Reading {
  template <class... T>
  void operator()(T&... values) {
    (take(values), ...);
  }
  void take(std::string& text) { text = reader.text(); }
  template <class T>
  void take(std::vector<T>& list) {
    for (std::uint64_t left = reader.number(); left > 0; --left)
      members(*this, list.emplace_back());
  }
  template <class Number>
  void take(Number& number) {
    number = static_cast<Number>(reader.number());
  }

  RecordReader& reader;
};

}  // namespace

void write_kernel(RecordWriter& writer, const KernelInfo& kernel) {
  Writing pass{writer};
  members(pass, kernel);
  writer.number(kernel.plan.program() != nullptr ? 1 : 0);
  if (kernel.plan.program() != nullptr) members(pass, *kernel.plan.program());
}

KernelInfo read_kernel(RecordReader& reader) {
  Reading pass{reader};
  KernelInfo kernel;
  members(pass, kernel);
  if (reader.number() == 0) return kernel;
  auto plan = std::make_shared<LaunchPlan::Program>();
  members(pass, *plan);
  kernel.plan = LaunchPlan(std::move(plan));
  return kernel;
}

}  // namespace kiln::okl
