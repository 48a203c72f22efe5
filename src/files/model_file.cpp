#include "tallfit/model_file.hpp"

#include "src/files/archive.hpp"
#include "src/files/mapped_file.hpp"
#include "src/files/model_fields.hpp"
#include "src/models/model_shapes.hpp"

namespace tallfit {
namespace {

constexpr int kFormatVersion = 1;

template <class Fitted>
void save_as(const char* kind, const Fitted& model, const std::filesystem::path& path) {
  const Call call("save");
  check_shapes(call, model);
  ArchiveWriter archive;
  archive.set_text("format", "tallfit");
  archive.set_text("kind", kind);
  archive.field("format_version", kFormatVersion);
  try {
    visit_model(archive, model);
  } catch (const nlohmann::json::type_error&) {
    throw InvalidInput(call.message("one of the model's names is not valid UTF-8"));
  }
  write_safetensors(path, archive.file());
}

template <class Fitted>
Model read_as(const ArchiveReader& archive) {
  Fitted model;
  visit_model(archive, model);
  check_shapes(Call("it is damaged"), model);
  return model;
}

Model parse_model(std::string_view bytes) {
  TensorFile file = parse_safetensors(bytes);
  if (file.metadata["format"] != "tallfit") throw FileError("it is not a tallfit model");
  const ArchiveReader archive(std::move(file));
  int version = 0;
  archive.field("format_version", version);
  if (version < 1 || version > kFormatVersion) {
    throw FileError(fmt::format("it has format version {}, and this tallfit reads up to {}",
                                version, kFormatVersion));
  }
  const std::string& kind = archive.text("kind");
  if (kind == "regression") return read_as<RegressionModel>(archive);
  if (kind == "lda") return read_as<LdaModel>(archive);
  if (kind == "pca") return read_as<PcaModel>(archive);
  throw FileError(fmt::format("it holds a model of the unknown kind \"{}\"", kind));
}

}  // namespace

void save(const RegressionModel& model, const std::filesystem::path& path) {
  save_as("regression", model, path);
}

void save(const LdaModel& model, const std::filesystem::path& path) { save_as("lda", model, path); }

void save(const PcaModel& model, const std::filesystem::path& path) { save_as("pca", model, path); }

Model load_model(const std::filesystem::path& path) {
  const MappedFile file(path);
  const auto refusal = [&](std::string_view reason) {
    return FileError(fmt::format("cannot load {}: {}", path.string(), reason));
  };
  try {
    return parse_model(file.bytes());
  } catch (const Error& error) {
    throw refusal(error.what());
  } catch (const nlohmann::json::exception&) {
    throw refusal("its header is damaged");
  }
}

}  // namespace tallfit
