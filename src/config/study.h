/* The paper's partial versions (sections 5.4 and 5.5). They give up the guarantee, so they exist
 * only in the study build; everywhere else these are constants. */
#pragma once

#include "config/options.h"

/* Each stage adds to the one before. */
enum study_stage {
    STAGE_FORWARD,
    STAGE_ZERO,
    STAGE_QUARANTINE,
    STAGE_CONCURRENT,
    STAGE_MARK,
    STAGE_FULL
};

#ifdef MINESWEEPER_STUDY
#define IS_STUDY_BUILD true
#else
#define IS_STUDY_BUILD false
#endif

static inline bool study_reaches(enum study_stage stage) {
    return !IS_STUDY_BUILD || options.study_stage >= stage;
}

static inline bool study_zeroes(void) {
    return !IS_STUDY_BUILD || (options.study_zero && study_reaches(STAGE_ZERO));
}
