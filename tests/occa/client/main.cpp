#include <occa.hpp>

int main() try {
  std::cout << occa::malloc<double>(3).size() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
