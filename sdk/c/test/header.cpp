// The headers are C++ too, and their functions keep their C names.
#include "evenstep.h"
#include "fight.h"
#include "zoo.h"

int main() {
  evenstep_program program;
  auto info = EVENSTEP_INIT(evenstep_program_info);
  return evenstep_program_builtin(&program) || evenstep_program_get_info(program, &info) || info.layout != FIGHT_LAYOUT;
}
