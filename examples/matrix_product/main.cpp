// A blocked matrix product, with sizes that are no multiples of the block.
#include <cstdio>
#include <kiln/device.hpp>
#include <vector>

int main() try {
  const int rows = 150, columns = 70, depth = 45;

  // With A(i,k) = i + k and B(k,j) = j, C(i,j) = j * (depth * i + depth * (depth - 1) / 2).
  std::vector<double> a, b;
  for (int k = 0; k < depth; ++k) {
    for (int i = 0; i < rows; ++i) a.push_back(i + k);
  }
  for (int j = 0; j < columns; ++j) b.insert(b.end(), depth, j);

  const kiln::Device device;
  const kiln::Kernel product = device.build("product.okl", "product", {{"TILE", 16}});
  const auto c = device.allocate<double>(rows * columns);
  product(rows, columns, depth, device.upload(a), device.upload(b), c);

  const std::vector<double> result = c.download();
  int wrong = 0;
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) {
      if (result[i + rows * j] != j * depth * (i + (depth - 1) / 2.0)) ++wrong;
    }
  }
  std::printf("%s: %d of %d entries are wrong\n", device.name().c_str(), wrong, rows * columns);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
