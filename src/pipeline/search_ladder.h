/* The ladder of ever smaller plans by which a search fits its memory. Each step takes the economy that saves
 * most for the time that it costs. */
#ifndef USW_PIPELINE_SEARCH_LADDER_H
#define USW_PIPELINE_SEARCH_LADDER_H

#include "pipeline/search_plan.h"

enum { USW_MAX_RUNGS = 512 };

/* A usw_choice stands for rungs[choice.level]. */
typedef struct {
    usw_search_job job;
    usw_search_sizes rungs[USW_MAX_RUNGS];
    usw_search_plan plan; /* declared last */
} usw_search_ladder;

/* Sets up the ladder, and a planner that walks it from a zeroed choice. */
usw_status usw_search_ladder_begin(const usw_search_job *job, usw_search_ladder *ladder,
                                   usw_planner *planner);

/* What another path would take at the sizes of that choice, by the estimate of work areas; 0 if it cannot. */
size_t usw_search_ladder_bytes(const usw_search_ladder *ladder, const usw_choice *choice, usw_path path);

#endif
