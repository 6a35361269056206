// Brings the other ranks to where the leader stands. Only it reads weights and checkpoints.
#pragma once

#include "core/ranks/group.hpp"
#include "core/runs/checkpoint.hpp"
#include "core/runs/manifest.hpp"

namespace sx::train {

// Throws an Error if a rank has another experiment or settings, would run another `share` of each
// step, or has data files that differ in size or at their start.
void expect_one_run(ranks::Group& group, const runs::Manifest& manifest,
                    const experiment::Program& share);

// Gives every rank the leader's states and bookmark.
void follow_leader(ranks::Group& group, const weights::States& states, runs::Bookmark& bookmark);

}  // namespace sx::train
