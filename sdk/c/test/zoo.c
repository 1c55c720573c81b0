/* The generated readers, and a module of another game than the library's own.
 * It takes the module, and a file in which to leave a state for Zoo.cs. */
#include "check.h"

#include "zoo.h"

enum { ECHO_ME = 7, PANIC = 103, END = 107 };

static evenstep_program program;
static const char *state_file;
static uint8_t memory[1 << 14];

static evenstep_battle start(void) {
  evenstep_battle battle;
  OK(evenstep_battle_offline(program, 1, 2, "h\xc3\xa9", 3, 120, &battle));
  return battle;
}

static void every_kind_of_value_is_read(void) {
  evenstep_battle battle = start();
  zoo_Input input = {.stick = {-3, 4}, .fire = 2, .keys = {200}, .bet = {70000}}, back;
  uint8_t held[ZOO_INPUT_SIZE];
  zoo_Zoo z;
  zoo_encode_input(&input, held);
  CHECK(zoo_decode_input(&back, held, sizeof held) == ZOO_OK && back.fire == 1);
  OK(evenstep_battle_set_held(battle, held, sizeof held));
  evenstep_frame frame = play_until(battle, EVENSTEP_PLAYING, 20);
  CHECK(zoo_decode_state(&z, frame.current.data, frame.current.size, memory + 1, sizeof memory - 1) == ZOO_OK);
  CHECK(strcmp(z.name.data, "h\xc3\xa9") == 0 && z.hp == -300 && z.hp_ == 7 && zoo_number(z.gold) == -1.5 && zoo_radians(z.facing) < -1.57);
  CHECK(z.extremes.i8 == INT8_MIN && z.extremes.i32 == INT32_MIN && z.extremes.i64 == INT64_MIN && z.extremes.u64 == UINT64_MAX);
  CHECK(z.rows[0].count == 0 && z.rows[1].count == 2 && z.rows[1].items[1] == -2 && z.own.class_ == 3 && z.cooldown == 5);
  CHECK(z.held.count == 2 && z.held.items[0].stick[0] == -3 && z.held.items[0].keys[0] == 200 && z.held.items[0].bet.amount == 70000);
  CHECK(z.darts.count == 1 && z.darts.items[0].slot == z.last.slot && z.darts.items[0].generation == z.last.generation);
  CHECK(z.scores.count == 2 && strcmp(z.scores.items[1].key.data, "a") == 0 && z.scores.items[1].value == 2);
  CHECK(z.visited.items[0].key.y == 2 && z.chores.pending.count == 2 && z.move.to == 3 && z.ground.width == 9);
  CHECK(zoo_number(z.world.bodies.items[0].body.position.x) == 2);

  /* An exact allocation, so that the sanitizer sees any overrun. */
  for (size_t size = 0; size < frame.current.size; size++) {
    uint8_t *part = memcpy(malloc(size + 1), frame.current.data, size);
    CHECK(zoo_decode_state(&z, part, size, memory, sizeof memory) == ZOO_MALFORMED);
    free(part);
    part = memcpy(malloc(frame.current.size), frame.current.data, frame.current.size);
    part[size] ^= 0xFF;
    int status = zoo_decode_state(&z, part, frame.current.size, memory, sizeof memory);
    CHECK((status == ZOO_STALE) == (size >= 1 && size <= 8));
    free(part);
  }
  CHECK(zoo_decode_state(&z, frame.current.data, frame.current.size + 1, memory, sizeof memory) == ZOO_MALFORMED);
  CHECK(zoo_decode_state(&z, frame.current.data, frame.current.size, memory, 16) == ZOO_NO_ROOM);
  CHECK(zoo_decode_state(&z, frame.previous.data, frame.previous.size, memory, sizeof memory) == ZOO_OK);
  FILE *file = fopen(state_file, "wb");
  CHECK(file && fwrite(frame.current.data, frame.current.size, 1, file) == 1 && fclose(file) == 0);
  OK(evenstep_battle_release(battle));
}

static void commands_give_notices_events_and_an_outcome(void) {
  evenstep_battle battle = start();
  evenstep_frame frame = play_until(battle, EVENSTEP_PLAYING, 1);
  evenstep_outcome outcome = EVENSTEP_INIT(evenstep_outcome);
  zoo_event event;
  uint64_t id;
  int ran = 0, statuses = 0;
  OK(evenstep_battle_command(battle, ECHO_ME, (int64_t[]){-5, INT64_MAX}, 2, &id)), OK(evenstep_battle_command(battle, END, NULL, 0, NULL));
  while (frame.phase != EVENSTEP_OVER) {
    pause_briefly(), OK(evenstep_battle_frame(battle, &frame));
    for (size_t i = 0; i < frame.notice_count; i++) ran += frame.notices[i].id == id && frame.notices[i].fate == EVENSTEP_FATE_RAN;
    for (const evenstep_sim_event *e = frame.events; frame.event_count-- > 0; e++) {
      CHECK(zoo_decode_event(&event, e->kind, e->data.data, e->data.size, NULL, 0) == ZOO_OK);
      if (event.kind == ZOO_EVENT_ECHO) statuses |= 1 << e->status, CHECK(event.as.echo.args[0] == -5 && event.as.echo.args[1] == INT64_MAX);
    }
  }
  CHECK(ran == 1 && statuses == (1 << EVENSTEP_PREDICTED | 1 << EVENSTEP_CONFIRMED));
  OK(evenstep_battle_outcome(battle, &outcome));
  CHECK(outcome.ending == EVENSTEP_ENDING_FINISHED && outcome.result.is_final && outcome.result.kind == ZOO_EVENT_MAP && is(outcome.result.data, "\3"));
  OK(evenstep_battle_release(battle));
}

static void a_panic_in_the_game_ends_only_its_battle(void) {
  evenstep_battle battle = start();
  OK(evenstep_battle_command(battle, PANIC, NULL, 0, NULL));
  play_until(battle, EVENSTEP_OVER, 0);
  FAILS(FAILED, evenstep_battle_outcome(battle, &EVENSTEP_INIT(evenstep_outcome)));
  CHECK(strstr(last_error().message.data, "oops"));
  OK(evenstep_battle_release(battle));
}

int main(int argc, char **argv) {
  evenstep_program_info info = EVENSTEP_INIT(evenstep_program_info);
  CHECK(argc == 3);
  program = load_module(argv[1], EVENSTEP_INTERPRET), state_file = argv[2];
  OK(evenstep_program_get_info(program, &info));
  CHECK(is(info.name, "zoo") && is(info.version, "1") && info.layout == ZOO_LAYOUT && info.input_size == ZOO_INPUT_SIZE);
  RUN(every_kind_of_value_is_read);
  RUN(a_panic_in_the_game_ends_only_its_battle);
  RUN(commands_give_notices_events_and_an_outcome);
  return 0;
}
