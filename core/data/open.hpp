// From what an experiment says about its data to sources that read it.
#pragma once

#include <map>

#include "core/data/file.hpp"

namespace sx::data {

// Owns what the sources of one loader share, so it must outlive them.
class Opener {
 public:
  Opener(const LoaderSpec& loader, host::Plugins& plugins) : loader_(loader), plugins_(plugins) {}

  // The loader's records in its order. Reads the first of each source, so that most mistakes show
  // before any work is done.
  SourcePointer open(int64_t seed) { return open_in_order(loader_.sources, seed); }

  std::vector<std::string> files;  // of data and of vocabularies
  Atlas atlas;

 private:
  SourcePointer open_in_order(std::span<const SourceSpec> sources, int64_t seed);
  SourcePointer open_blend(const MixtureSpec& mixture, size_t from, int64_t seed);

  SourcePointer open(const SourceSpec& source, const Request& request);
  SourcePointer open(const FilesSpec& spec, Request request, const sx_origin* origin);
  SourcePointer open(const WindowsSpec& spec, Request request, const sx_origin* origin);
  SourcePointer open(const PortionSpec& spec, const Request& request, const sx_origin* origin);
  SourcePointer open(const TakeSpec& spec, const Request& request, const sx_origin* origin);
  SourcePointer open(const PairsSpec& spec, const Request& request, const sx_origin* origin);
  SourcePointer open(const ColumnsSpec& spec, const Request& request, const sx_origin* origin);
  static SourcePointer open(const MixtureSpec& spec, const Request& request,
                            const sx_origin* origin);

  Tokenizer& open(const TokenizerSpec& spec);

  const LoaderSpec& loader_;
  host::Plugins& plugins_;
  std::deque<std::string> paths_;  // which places point to
  std::map<std::pair<std::string, std::vector<std::string>>, Tokenizer> tokenizers_;
  Pages pages_;
};

}  // namespace sx::data
