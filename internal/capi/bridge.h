#ifndef EVENSTEP_BRIDGE_H
#define EVENSTEP_BRIDGE_H

#include <stdlib.h>

#ifdef _WIN32
#define EVENSTEP_API __declspec(dllexport)
#endif
#include "../../sdk/c/evenstep.h"

/* Go cannot say const, and its exports must match the header's prototypes. */
typedef const void *in_data;
typedef const char *in_text;
typedef const int64_t *in_numbers;
typedef const evenstep_config *in_config;
typedef const evenstep_type *in_type;
typedef const evenstep_join_options *in_join_options;
typedef const evenstep_point *in_points;
typedef const evenstep_battle_options *in_battle_options;

#endif
