#pragma once

#include "analyses/twosample/many/study.hpp"
#include "commands/common/page_parts.hpp"

namespace mmdkit {

Report study_report(const Cohort& cohort, const StudyOptions& options, const StudyResult& result);

namespace html {

/// Each method's level and power.
Page study_page(const Cohort& cohort, const StudyOptions& options, const StudyResult& result);

}  // namespace html
}  // namespace mmdkit
