// Tests build their graphs as the conformance suite does.
#pragma once

#include "core/conformance/case.hpp"
#include "tests/backends/runner.hpp"
