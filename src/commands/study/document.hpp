#pragma once

#include "analyses/twosample/many/study.hpp"
#include "commands/common/parts.hpp"

namespace mmdkit::twosample {

Document study_document(const Cohort& cohort, const StudyOptions& options, const StudyResult& result);

}  // namespace mmdkit::twosample
