#include "core/bundle/manifest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "core/base/error.hpp"
#include "core/data/glob.hpp"
#include "support/file.hpp"
#include "support/json.hpp"

namespace sx::bundle {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "sexpgpu bundle";
constexpr size_t chunk_bytes = 256 << 10;
constexpr size_t most_faults_shown = 10;

struct Manifest {
  Seals seals;
  std::vector<data::FilesSpec> patterns;  // with folders relative to the bundle's
};

std::optional<Manifest> read_manifest(const fs::path& folder) {
  if (!fs::is_regular_file(folder / manifest_place)) return std::nullopt;
  const auto is_place = [](const fs::path& path) {
    return path == path.lexically_normal() && is_within(path, ".");
  };
  try {
    const Json json =
        support::parse_json<Json>(support::MappedFile(folder / manifest_place).bytes());
    if (json.at("format") != format_name) return std::nullopt;
    Manifest manifest;
    for (const Json& file : json.at("files")) {
      const fs::path place = file.at("path").get<std::string>();
      if (!is_place(place)) return std::nullopt;
      manifest.seals[place] = {support::integer_in<uintmax_t>(file.at("bytes")), file.at("xxh128")};
    }
    for (const Json& source : json.at("patterns")) {
      const fs::path from = source.at("folder").get<std::string>();
      const std::string pattern = source.at("pattern");
      if (!is_place(from) || pattern.starts_with('/')) return std::nullopt;
      manifest.patterns.push_back({from, {pattern}});
    }
    return manifest;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

// Copying a bundle over an older one leaves the older data behind, where a pattern would find it.
std::vector<std::string> stray_data(const fs::path& folder, const Manifest& manifest) {
  std::vector<std::string> faults;
  for (const data::FilesSpec& files : manifest.patterns) {
    for (const fs::path path : data::find_files({folder / files.folder, files.patterns}, nullptr)) {
      const fs::path place = path.lexically_normal().lexically_relative(folder);
      if (!manifest.seals.contains(place))
        faults.push_back(place.string() + " was not bundled, but would be read as data: remove it");
    }
  }
  return faults;
}

}  // namespace

Seal seal_of(const fs::path& file) {
  support::File reader(file, O_RDONLY);
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state(XXH3_createState(),
                                                                              XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<char> chunk(std::min(chunk_bytes, reader.size() + 1));
  Seal seal;
  while (const size_t count = reader.read(chunk)) {
    XXH3_128bits_update(state.get(), chunk.data(), count);
    seal.bytes += count;
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  seal.xxh128 = fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  return seal;
}

std::string manifest_text(const Contents& contents, const std::vector<std::string>& overrides,
                          const std::string& version, const Seals& seals) {
  Json files = Json::array();
  for (const auto& [place, seal] : seals)
    files.push_back({{"path", place.string()}, {"bytes", seal.bytes}, {"xxh128", seal.xxh128}});
  Json patterns = Json::array();
  for (const auto& [folder, pattern] : contents.patterns)
    patterns.push_back({{"folder", folder.string()}, {"pattern", pattern.string()}});
  const Json json{{"format", format_name},
                  {"versions",
                   {{"sexpgpu", version},
                    {"abi", {SX_ABI_MAJOR, SX_ABI_MINOR}},
                    {"glibc", fmt::format("{}", fmt::join(contents.glibc, "."))}}},
                  {"experiment", contents.experiment.string()},
                  {"set", overrides},
                  {"left-out", contents.left_out},
                  {"patterns", patterns},
                  {"files", files}};
  try {
    return json.dump(2) + '\n';
  } catch (const Json::type_error&) {
    throw Error("cannot bundle this: a file's name or a --set value is not UTF-8");
  }
}

std::optional<Seals> read_seals(const fs::path& folder) {
  const std::optional<Manifest> manifest = read_manifest(folder);
  return manifest ? std::optional(manifest->seals) : std::nullopt;
}

void verify(const fs::path& folder) {
  const std::optional<Manifest> manifest = read_manifest(folder);
  if (!manifest) {
    throw Error(fmt::format("{} is missing or damaged, if this is a bundle",
                            (folder / manifest_place).string()));
  }
  std::vector<std::string> faults;
  for (const auto& [place, seal] : manifest->seals) {
    if (std::error_code absent; !fs::is_regular_file(folder / place, absent)) {
      faults.push_back(place.string() + " is missing");
    } else if (seal_of(folder / place) != seal) {
      faults.push_back(place.string() + " has changed");
    }
  }
  if (faults.empty()) faults = stray_data(fs::canonical(folder), *manifest);
  if (faults.empty()) return;
  if (const size_t count = faults.size(); count > most_faults_shown) {
    faults.resize(most_faults_shown);
    faults.push_back(fmt::format("and {} more", count - most_faults_shown));
  }
  throw Error(
      fmt::format("the bundle {} does not match its manifest; copy or bundle it again\n  {}",
                  folder.string(), fmt::join(faults, "\n  ")));
}

}  // namespace sx::bundle
