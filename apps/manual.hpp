#pragma once

#include <string>

// These texts are made from the same definitions as --help, so they cannot fall behind it.

namespace mmdkit {

/// mmdkit(1) in roff, with every command and its options.
std::string man_page();

/// A script for bash that completes commands, options and their choices, and otherwise file names.
std::string bash_completion();

}  // namespace mmdkit
