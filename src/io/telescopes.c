#include "io/telescopes.h"

#include <strings.h>

#include "base/numbers.h"

/* The first name of each id is the one that we show and write. */
static const struct {
    int id;
    const char *name;
} telescopes[] = {{1, "Arecibo"},    {1, "AO"},           {2, "Ooty"},   {2, "ORT"},      {3, "Nancay"},
                  {3, "NRT"},        {3, "NCY"},          {4, "Parkes"}, {4, "PKS"},      {4, "Murriyang"},
                  {5, "Jodrell"},    {5, "Jodrell Bank"}, {5, "Lovell"}, {5, "JB"},       {6, "GBT"},
                  {6, "Green Bank"}, {6, "NRAO_GBT"},     {7, "GMRT"},   {7, "uGMRT"},    {8, "Effelsberg"},
                  {8, "EFF"},        {10, "SRT"},         {11, "LOFAR"}, {12, "VLA"},     {12, "JVLA"},
                  {20, "CHIME"},     {21, "FAST"},        {30, "MWA"},   {64, "MeerKAT"}, {65, "KAT-7"},
                  {65, "KAT7"},      {82, "e-MERLIN"}};

const char *usw_telescope_name(int id)
{
    for (size_t i = 0; i < USW_COUNT(telescopes); i++)
        if (telescopes[i].id == id)
            return telescopes[i].name;
    return "";
}

int usw_telescope_id(const char *name)
{
    for (size_t i = 0; i < USW_COUNT(telescopes); i++)
        if (strcasecmp(telescopes[i].name, name) == 0)
            return telescopes[i].id;
    return 0;
}
