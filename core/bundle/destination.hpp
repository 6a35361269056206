// The folder that a bundle goes into. Nothing in it is replaced but an earlier bundle's own files,
// and those only once the new bundle is complete.
#pragma once

#include "core/bundle/manifest.hpp"

namespace sx::bundle {

class Destination {
 public:
  // An Error if the contents could not go there without harming anything else.
  Destination(fs::path folder, const Contents& contents);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  // Where to build the bundle.
  const fs::path& staging() const { return staging_; }

  // Puts the staged files in place. Files of the earlier bundle that the user has edited are moved
  // aside rather than deleted; returns where to.
  std::vector<fs::path> commit(const Contents& contents, const Seals& seals);

 private:
  void check_place(const fs::path& place) const;
  fs::path keep(const fs::path& place) const;

  fs::path folder_;
  fs::path staging_;
  Seals earlier_;
  bool is_new_;
};

}  // namespace sx::bundle
