#include "plan/planner.h"

/* Kept free on a GPU for what the driver loads as the job runs: kernels, and cuFFT's tables. */
#define DRIVER_RESERVE (128 * USW_MIB)

usw_target usw_target_of(const usw_device *device)
{
    return device ? (usw_target){device->gpu, device->shared_bytes} : (usw_target){true, (size_t)227 * 1024};
}

usw_status usw_planner_place(const usw_planner *planner, usw_device *device, const usw_choice *choice,
                             usw_footprint *footprint)
{
    *footprint = (usw_footprint){0};
    USW_TRY(planner->declare(planner->context, choice, footprint));
    return usw_footprint_place(footprint, device);
}

usw_status usw_planner_fit(const usw_planner *planner, usw_device *device, size_t budget, usw_choice *choice,
                           usw_footprint *footprint)
{
    usw_choice smallest = *choice;
    size_t least = SIZE_MAX;
    do {
        /* Asking cuFFT is slow, so it is asked only about plans that the estimate lets through. */
        USW_TRY(usw_planner_place(planner, device && !device->gpu ? device : NULL, choice, footprint));
        if (footprint->total_bytes <= budget)
            USW_TRY(usw_footprint_place(footprint, device));
        if (footprint->total_bytes <= budget)
            return USW_OK;
        if (footprint->total_bytes < least) {
            least = footprint->total_bytes;
            smallest = *choice;
        }
    } while (planner->shrink(planner->context, choice));

    *choice = smallest;
    if (usw_planner_place(planner, device, choice, footprint) != USW_OK) /* too large for cuFFT to size */
        USW_TRY(usw_planner_place(planner, NULL, choice, footprint));
    if (footprint->total_bytes <= budget)
        return USW_OK;
    const bool small = footprint->total_bytes < 4 * USW_MIB;
    return usw_fail(USW_ERROR_MEMORY,
                    "the job does not fit in %.4g MiB of memory; the smallest --memory-limit that would work "
                    "with these settings is %.0f%c",
                    (double)budget / USW_MIB, ceil((double)footprint->total_bytes / (small ? 1024 : USW_MIB)),
                    small ? 'K' : 'M');
}

usw_status usw_planner_budget(usw_device *device, size_t limit, size_t *budget)
{
    size_t free_bytes, total_bytes;
    USW_TRY(device->ops->device->memory(device, &free_bytes, &total_bytes));
    const size_t reserve = device->gpu ? DRIVER_RESERVE : free_bytes / 8;
    *budget = free_bytes > 2 * reserve ? free_bytes - reserve : free_bytes / 2;
    if (limit > 0 && limit < *budget)
        *budget = limit;
    return USW_OK;
}
