/* The CPU's Fourier-domain acceleration trials: `split` and `drift` of stages/spectrum.h. */
#ifndef USW_BACKEND_CPU_SPECTRUM_DRIFT_H
#define USW_BACKEND_CPU_SPECTRUM_DRIFT_H

#include "backend/stages/spectrum.h"

usw_status usw_cpu_spectrum_split(usw_device *device, const usw_spectrum_job *job);
usw_status usw_cpu_spectrum_drift(usw_device *device, const usw_spectrum_job *job);

#endif
