#include "applications/application.hpp"

#include <cmath>
#include <cstdint>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

namespace kiln::test {

std::vector<std::string> line(const std::string& text, const std::vector<std::string>& more) {
  std::istringstream stream(text);
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::map<std::string, std::vector<double>> report_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::map<std::string, std::vector<double>> report;
  const nlohmann::json json = nlohmann::json::parse(outcome.out);
  for (auto member = json.begin(); member != json.end(); ++member) {
    if (member->is_number()) report[member.key()] = {member->get<double>()};
    if (member->is_array()) report[member.key()] = member->get<std::vector<double>>();
  }
  return report;
}

testing::AssertionResult says(const Outcome& outcome, const std::string& message, int status) {
  return testing::AssertionResult(outcome.status == status &&
                                  outcome.err.find(message) != std::string::npos)
         << "status " << outcome.status << " and \"" << outcome.err << "\", for " << message;
}

std::string image_bytes(const std::string& path, const std::string& name) {
  const std::string file = content_of(path);
  const std::size_t offset = file.find("offset=\"", file.find("Name=\"" + name + "\"")) + 8;
  const std::size_t start =
      file.find('_', file.find("<AppendedData")) + 1 + std::stoul(file.substr(offset, 20));
  std::uint64_t size = 0;
  file.copy(reinterpret_cast<char*>(&size), sizeof size, start);
  return file.substr(start + sizeof size, size);
}

double distance(const std::vector<double>& found, const std::vector<double>& expected) {
  if (found.size() != expected.size()) return NAN;
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i] - expected[i])) return NAN;
    difference = std::max(difference, std::abs(found[i] - expected[i]));
    size = std::max(size, std::abs(expected[i]));
  }
  return difference / size;
}

}  // namespace kiln::test
