#include "cli/audit/rotating_table.h"

#include <set>

#include <gtest/gtest.h>

#include "tests/support/files.h"

namespace flowsieve::test {
namespace {

TEST(RotatingTable, KeepsTheLatestRowsWithinItsSizeOverRestarts) {
  const TempDir folder;
  folder.write("audit-notes.txt", "mine");
  int row = 1000;
  for (int run = 0; run < 3; ++run) {
    RotatingTable table(folder.path(), 1600, "number\n");
    EXPECT_THROW(RotatingTable(folder.path(), 1600, "number\n"), std::runtime_error);
    for (int i = 0; i < 500; ++i) table.append(std::to_string(row++) + '\n');
  }

  std::set<int> kept;
  std::size_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().extension() != ".csv") continue;
    bytes += file.file_size();
    for (const CsvRow& cells : csv_rows(read_file(file.path())))
      kept.insert(std::stoi(cells.at("number")));
  }
  EXPECT_LE(bytes, 1600);
  EXPECT_GE(bytes, 1400);
  EXPECT_EQ(*kept.rbegin(), row - 1);
  EXPECT_EQ(kept.size(), row - *kept.begin());
  EXPECT_EQ(read_file(folder.path("audit-notes.txt")), "mine");
}

}  // namespace
}  // namespace flowsieve::test
