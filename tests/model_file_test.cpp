#include <sys/resource.h>

#include <csignal>
#include <variant>

#include "tests/support/fixtures.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test_data.hpp"

namespace tallfit::test {
namespace {

class ModelFile : public testing::Test {
 protected:
  LdaModel fitted_lda() {
    const Matrix labels = random_labels(60, 2, 1);
    LdaModel model =
        fit_lda(context, separated_features(labels, 3, 1).view(),
                Stored(context, labels, kLabelFormat), {.keep_scatter = KeepScatter::per_class});
    model.feature_names = {"größe", "a\"b", ""};
    model.class_names = {"no", "yes"};
    model.notes = {{"source", "test"}};
    return model;
  }

  testing::AssertionResult refused(const std::string& text, const std::string& bytes) {
    write_file(path, bytes);
    return throws<FileError>(text, [&] { load_model(path); });
  }

  static std::string replaced(std::string bytes, const std::string& old_text,
                              const std::string& new_text) {
    return bytes.replace(bytes.find(old_text), old_text.size(), new_text);
  }

  Context context{{.device = Device::cpu()}};
  TemporaryFolder folder;
  std::string path = folder / "model.safetensors";
};

TEST_F(ModelFile, ARegressionComesBackWhole) {
  const Matrix x = random_features(40, 3, 1);
  RegressionModel saved = fit_regression(context, x.view(), random_targets(x, 2, 1).view(),
                                         {.intercept = false, .ridge = 0.1});
  saved.feature_names = {"a", "b", "c"};
  saved.target_names = {"u", "v"};
  saved.device = Device::cuda(3);
  save(saved, path);
  EXPECT_EQ(std::get<RegressionModel>(load_model(path)), saved);
}

TEST_F(ModelFile, InferenceAndAPcaComeBackWhole) {
  const Matrix half = random_features(40, 2, 1);
  const Matrix x = join_columns(half, half);
  const RegressionModel regression =
      fit_regression(context, x.view(), random_targets(x, 1, 1).view(), {.inference = true});
  save(regression, path);
  EXPECT_EQ(std::get<RegressionModel>(load_model(path)), regression);
  const PcaModel pca = fit_pca(context, x.view());
  save(pca, path);
  EXPECT_EQ(std::get<PcaModel>(load_model(path)), pca);
}

TEST_F(ModelFile, AnLdaComesBackWhole) {
  const LdaModel saved = fitted_lda();
  save(saved, path);
  EXPECT_EQ(std::get<LdaModel>(load_model(path)), saved);
}

TEST_F(ModelFile, FilesOfFormatVersion1StillOpen) {
  const std::string fixtures = source_path("tests/fixtures/v1/command/");
  const auto regression =
      std::get<RegressionModel>(load_model(fixtures + "regression.safetensors"));
  EXPECT_EQ(regression.feature_names.at(2), "bmi");
  EXPECT_NEAR(regression.coef(0, 2), 5.602962091923, 1e-11);
  EXPECT_NEAR(regression.training.r2.at(0), 0.517748422220, 1e-11);
  const auto lda = std::get<LdaModel>(load_model(fixtures + "lda.safetensors"));
  EXPECT_THAT(lda.class_names, testing::ElementsAre("1", "2", "3"));
  EXPECT_THAT(lda.class_weights, testing::ElementsAre(59, 71, 48));
  EXPECT_NEAR(lda.explained_variance_ratio.at(0), 0.68747889, 1e-8);
  EXPECT_EQ(lda.class_scatters.size(), 3U);
  EXPECT_NEAR(summarize(regression).coef.at(2).std_err.value(), 0.7171055, 1e-7);
  const auto pca = std::get<PcaModel>(load_model(fixtures + "pca.safetensors"));
  EXPECT_NEAR(pca.explained_variance.at(0), 99201.789517, 1e-5);
}

TEST_F(ModelFile, MomentsOfFormatVersion1StillOpen) {
  const Moments moments =
      load_moments(source_path("tests/fixtures/v1/command/moments.safetensors"));
  EXPECT_THAT(moments.class_weights(), testing::ElementsAre(59, 71, 48));
  EXPECT_EQ(moments.feature_names.at(0), "alcohol");
  EXPECT_EQ(moments.class_scatters().size(), 3U);
  Context host({.device = Device::cpu()});
  EXPECT_NEAR(fit_lda(host, moments).explained_variance_ratio.at(0), 0.68747889, 1e-8);
  EXPECT_EQ(to_bytes(moments_from_bytes(to_bytes(moments))), to_bytes(moments));

  const std::string whole = to_bytes(moments);
  EXPECT_TRUE(refused("it holds moments, not a model", whole));
  EXPECT_TRUE(
      throws<FileError>("not moments", [&] { moments_from_bytes(to_bytes(fitted_lda())); }));
  EXPECT_TRUE(throws<FileError>("it is damaged", [&] {
    moments_from_bytes(replaced(whole, R"("features":"13")", R"("features":"14")"));
  }));
}

TEST_F(ModelFile, DamageIsRefusedByName) {
  save(fitted_lda(), path);
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size < whole.size(); size += 37) {
    EXPECT_TRUE(refused("cannot load " + path, whole.substr(0, size)));
  }
  EXPECT_TRUE(refused("not a safetensors file", "a,b\n1,2\n3,4\n"));
  EXPECT_TRUE(refused("format version 9",
                      replaced(whole, R"("format_version":"1")", R"("format_version":"9")")));
  EXPECT_TRUE(refused("not a tallfit model", replaced(whole, "tallfit", "pytorch")));
  EXPECT_TRUE(refused("it has no priors", replaced(whole, "priors", "prions")));
  EXPECT_TRUE(refused("does not match its size", replaced(whole, "[2,3]", "[9,3]")));
  EXPECT_TRUE(refused("it is damaged", replaced(whole, "[2,3]", "[3,2]")));
  EXPECT_TRUE(refused("is not finite", whole.substr(0, whole.size() - 8) + std::string(8, '\xFF')));
  EXPECT_TRUE(throws<FileError>("No such file", [&] { load_model(folder / "absent"); }));
}

TEST_F(ModelFile, AFailedWriteLeavesTheOldFileWhole) {
  const LdaModel model = fitted_lda();
  write_file(path, "old");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tiny{100, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const auto result = throws<FileError>("cannot write " + path, [&] { save(model, path); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(result);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(ModelFile, ReplacingAFileKeepsItsLinkAndItsPrivacy) {
  namespace fs = std::filesystem;
  write_file(path, "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder / "link");
  save(fitted_lda(), folder / "link");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_TRUE(std::holds_alternative<LdaModel>(load_model(path)));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace tallfit::test
