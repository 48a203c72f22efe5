// The files that the command reads, and the text that it writes.
#include <fmt/core.h>

#include "tests/support/command.hpp"

namespace tallfit::test {
namespace {

using CommandFiles = CommandTest;

template <class T>
std::string npy(const std::string& type, const std::string& shape, const std::vector<T>& values,
                bool fortran = false) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type,
                                   fortran ? "True" : "False", shape);
  header.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + '\n' +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

TEST_F(CommandFiles, EverydayCsvFormsGiveTheCleanResult) {
  write("clean.csv", "x,y\n0,1\n1,1\n2,4\n");
  const Json clean = json_of("regress clean.csv --target y");
  for (const std::string text :
       {"x,y\r\n0,1\r\n1,1\r\n2,4", "x,y\r0,1\r1,1\r2,4\r", "\xEF\xBB\xBFx,y\n0,1\n1,1\n2,4\n",
        "\nx,y\n0,1\n\n1,1\n,\n2,4\n\n", "\"x\",\"y\"\n\"0\",1\n1,1\n2,4\n",
        "x , y\n 0, +1\n1.0 ,1E0\n2,.4e1\n", ",x,y\n7,0,1\n8,1,1\n3,2,4\n"}) {
    write("d.csv", text);
    EXPECT_EQ(json_of("regress d.csv --target y"), clean) << text;
  }
  write("d.csv", "0,1\n1,1\n2,4\n");
  EXPECT_TRUE(fails("regress d.csv --target 1", "--header"));
  EXPECT_EQ(json_of("regress d.csv --target 1 --header no")["coef"], clean["coef"]);
}

TEST_F(CommandFiles, BadCsvIsRefusedWithItsPlace) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"x,y\n", "has no rows"},
           {"x,y\n0,1\n\n1\n", "line 4: the row has 1 cell, but the first row has 2"},
           {"x,y\n0,1\n1,1,1\n", "line 3: the row has 3 cells"},
           {"x,y\n0,1\n,1\n", R"(line 3, column "x": "" is a missing value)"},
           {"x,y\n0,NaN\n", R"(line 2, column "y": "NaN" is a missing value)"},
           {"x,y\n0,inf\n", "is not a finite number"},
           {"x,y\n\"1,5\",2\n", R"("1,5" is not a finite number)"},
           {"x,y\n1,\"2\n", "a quote is never closed"},
           {"x;y\n0;1\n", "semicolons or tabs"},
           {"x,x,y\n0,1,2\n", R"(more than one column named "x")"},
           {"gr\xF6sse,y\n0,1\n", "not UTF-8"},
           {"y\n1\n2\n", "no column left"}}) {
    write("d.csv", text);
    EXPECT_TRUE(fails("regress d.csv --target y", message)) << text;
  }
}

TEST_F(CommandFiles, NumericLabelsSortAsNumbers) {
  write("d.csv", "x,c\n0,10\n1,10.0\n5,9\n7,9\n-4,-1\n-6,-1\n");
  EXPECT_EQ(json_of("lda d.csv --label c")["classes"], Json({"-1", "9", "10"}));
  write("d.csv",
        "x,c\n0,9007199254740993\n1,9007199254740993\n5,9007199254740992\n7,9007199254740992\n");
  EXPECT_EQ(json_of("lda d.csv --label c")["classes"].size(), 2U);
}

TEST_F(CommandFiles, LabelsStayTextInTheOutput) {
  write("d.csv", "x,c\n0,=1+1\n1,=1+1\n20,\"a,\"\"b\"\"\"\n21,\"a,\"\"b\"\"\"\n40,-1\n41,-1\n");
  output_of("lda d.csv --label c --output m");
  write("new.csv", "x\n0\n20\n40\n");
  EXPECT_EQ(output_of("predict m new.csv"), "prediction\n'=1+1\n\"a,\"\"b\"\"\"\n-1\n");
  EXPECT_THAT(output_of("predict m new.csv --proba"), testing::StartsWith("prediction,-1,'=1+1,"));
}

TEST_F(CommandFiles, NpyTypesAndOrders) {
  for (const std::string& bytes :
       {npy<double>("<f8", "(3, 2)", {0, 1, 1, 1, 2, 4}),
        npy<float>("<f4", "(3, 2)", {0, 1, 2, 1, 1, 4}, true),
        npy<std::uint16_t>("<f2", "(3, 2)", {0, 0x3C00, 0x3C00, 0x3C00, 0x4000, 0x4400}),
        npy<std::int64_t>("<i8", "(3, 2)", {0, 1, 1, 1, 2, 4}),
        npy<std::int8_t>("|i1", "(3, 2)", {-1, 1, 0, 1, 1, 4}),
        npy<std::uint16_t>(">u2", "(3, 2)", {0, 0x100, 0x100, 0x100, 0x200, 0x400})}) {
    write("d.npy", bytes);
    EXPECT_DOUBLE_EQ(json_of("regress d.npy --target 1")["coef"][0].get<double>(), 1.5);
  }
}

TEST_F(CommandFiles, NpyColumnsFromOtherFiles) {
  write("x.npy", npy<float>("<f4", "(4,)", {0, 1, 2, 9}));
  write("y.npy", npy<double>("<f8", "(4,)", {1, 1, 4, std::nan("")}));
  write("w.npy", npy<std::uint8_t>("|b1", "(4,)", {1, 1, 1, 0}));
  write("c.npy", npy<std::int32_t>("<i4", "(4,)", {10, 10, -2, -2}));
  EXPECT_DOUBLE_EQ(json_of("regress x.npy --target y.npy --weights w.npy")["coef"][0].get<double>(),
                   1.5);
  EXPECT_TRUE(fails("regress x.npy --target y.npy", "y.npy, row 3, column y: the value is NaN"));
  EXPECT_EQ(json_of("lda x.npy --label c.npy")["classes"], Json({"-2", "10"}));
}

TEST_F(CommandFiles, NpyPredictionsGoByPosition) {
  write("d.npy", npy<double>("<f8", "(4, 3)", {0, 1, 0, 1, 3, 0, 0, 4, 1, 1, 6, 1}));
  output_of("regress d.npy --target 1 --output m");
  write("features.npy", npy<double>("<f8", "(4, 2)", {0, 0, 1, 0, 0, 1, 1, 1}));
  EXPECT_EQ(output_of("predict m d.npy"), output_of("predict m features.npy"));
  EXPECT_NEAR(std::stod(cells_of(output_of("predict m d.npy"))[4][0]), 6, 1e-14);
  write("wide.npy", npy<double>("<f8", "(1, 4)", {1, 2, 3, 4}));
  EXPECT_TRUE(fails("predict m wide.npy", "has 4 columns, but the model was fitted to 2 features"));
}

TEST_F(CommandFiles, BadNpyIsRefused) {
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {"x,y\n1,2\n3,4\n5,6\n", "not a .npy file"},
           {npy<double>("<f8", "(999999999999, 999999999999)", {1}), "cut short"},
           {npy<double>("|O", "(1, 1)", {1}), "plain floats"},
           {npy<double>("<f8", "(1, 1, 1)", {1}), "neither a vector nor a matrix"},
           {npy<double>("<f8", "(0, 2)", {0}), "no rows"}}) {
    write("d.npy", bytes);
    EXPECT_TRUE(fails("regress d.npy --target 0", message));
  }
}

}  // namespace
}  // namespace tallfit::test
