/* The whole public API. docs/api.md is the guide to it. */
#ifndef UNSWEEP_UNSWEEP_H
#define UNSWEEP_UNSWEEP_H

#include "unsweep/clean.h"
#include "unsweep/coherent.h"
#include "unsweep/dedisperse.h"
#include "unsweep/dm.h"
#include "unsweep/memory.h"
#include "unsweep/observation.h"
#include "unsweep/output.h"
#include "unsweep/results.h"
#include "unsweep/run.h"
#include "unsweep/samples.h"
#include "unsweep/search.h"
#include "unsweep/simulate.h"
#include "unsweep/sizing.h"
#include "unsweep/status.h"
#include "unsweep/version.h"

#endif
