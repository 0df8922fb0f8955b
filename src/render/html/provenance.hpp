#pragma once

#include <string>
#include <vector>

#include "mmdkit/value.hpp"
#include "render/document.hpp"

/// The parts of a page that all commands have. Each is made from the keys that every result has.
namespace mmdkit::html {

/// A value as one line of bounded length. The line is empty if the key is absent or null.
std::string text_at(const Record& record, std::string_view key);

/// A pointer to the warnings, for the top of the page. It is empty if there are none.
Markup warnings_notice(const Record& result);
Markup warnings_section(const Record& result, const Spelling& spelt);
/// The command line, the inputs with their checksums, the options and the run.
Markup provenance_section(const Record& result, const Spelling& spelt);

std::string software_sentence(const Record& result);

}  // namespace mmdkit::html
