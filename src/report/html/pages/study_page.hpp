#pragma once

#include "report/html/page.hpp"
#include "twosample/study.hpp"

namespace mmdkit::html {

/// Each method's level and power.
Page study_page(const Cohort& cohort, const StudyOptions& options, const StudyResult& result);

}  // namespace mmdkit::html
