/* Summing up what cleaning decided. */
#ifndef USW_SEARCH_CLEAN_REPORT_H
#define USW_SEARCH_CLEAN_REPORT_H

#include "search/clean_cells.h"
#include "search/clean_common.h"

/* `segments` has an entry for each of the grid's. `width` is a channel's, in MHz. */
usw_status usw_clean_report(const usw_cells *cells, const usw_common *segments, double width,
                            usw_mask_report *report);

#endif
