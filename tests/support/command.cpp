#include "tests/support/command.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <sstream>

namespace tallfit::test {

CommandTest::CommandTest() {
  for (const std::string name : {"wine.csv", "diabetes.csv"}) {
    std::filesystem::copy(TALLFIT_SOURCE_DIR "/data/" + name, folder / name);
  }
}

Outcome CommandTest::run(const std::string& arguments) const {
  const std::string line = fmt::format("cd '{}' && '{}' >.out 2>.err {}", folder.path().string(),
                                       TALLFIT_COMMAND, arguments);
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

std::string CommandTest::output_of(const std::string& arguments) const {
  const Outcome outcome = run(arguments);
  EXPECT_EQ(outcome.status, 0) << arguments << ": " << outcome.err;
  return outcome.out;
}

Json CommandTest::json_of(const std::string& arguments) const {
  return Json::parse(output_of(arguments + " --json"));
}

testing::AssertionResult CommandTest::fails(const std::string& arguments, const std::string& text,
                                            int status) const {
  const Outcome outcome = run(arguments);
  if (outcome.status == status && outcome.out.empty() &&
      outcome.err.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "status " << outcome.status << ": " << outcome.err << outcome.out;
}

std::vector<std::vector<std::string>> cells_of(const std::string& text) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
  }
  return rows;
}

}  // namespace tallfit::test
