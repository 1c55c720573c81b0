/* Looks around the town and says "ready". Then it takes part in a fight twice: as
 * a player with the outdated module that is its argument, and as a spectator. */
#include "check.h"

#include <inttypes.h>

static void look_around(evenstep_session s, uint64_t own) {
  evenstep_entity all[8] = {EVENSTEP_INIT(evenstep_entity)}, self = all[0];
  uint8_t cells[20 * 12];
  uint32_t width, height;
  char state[16];
  size_t count, size;
  evenstep_event entered;
  do entered = await(s, EVENSTEP_EVENT_ENTITY_ENTER);
  while (!is(entered.body, "\n\5rival"));
  FAILS(BUFFER, evenstep_world_entities(s, all, 1, &count));
  OK(evenstep_world_entities(s, all, 8, &count));
  CHECK(count == 2 && all[0].id == entered.value && all[0].at.x == 14.5 && all[0].flags == 0);
  CHECK(all[1].size == sizeof *all && all[1].id == own && all[1].flags == EVENSTEP_ENTITY_SELF && all[1].speed == 8);
  OK(evenstep_world_state(s, 0, state, sizeof state, &size));
  CHECK(size == 7 && memcmp(state, "\n\5guest", 7) == 0);
  FAILS(NOT_FOUND, evenstep_world_entity(s, 12345, &self));
  FAILS(BUFFER, evenstep_world_map(s, NULL, 0, &width, &height));
  OK(evenstep_world_map(s, cells, width * height, &width, &height));
  CHECK(width == 20 && height == 12 && cells[10] == 1 && cells[4 * 20 + 10] == 0);
  FAILS(NOT_FOUND, evenstep_world_walk_to(s, &(evenstep_point){10.5, 0.5, 0}));
  /* Far enough away for the brawler to find the rival nearer. */
  OK(evenstep_world_walk(s, (evenstep_point[]){{6.5, 4.5, 0}, {18.5, 4.5, 0}, {18.5, 10.5, 0}}, 3));
  do pause_briefly(), OK(evenstep_world_entity(s, 0, &self));
  while (self.at.y < 10.5);
}

static evenstep_session outdated_player(const char *file) {
  evenstep_config config = local_server();
  config.token = "ann";
  evenstep_session s = create(config);
  evenstep_program module = load_module(file, EVENSTEP_INTERPRET);
  evenstep_battle_options options = EVENSTEP_INIT(evenstep_battle_options);
  options.flags = EVENSTEP_HOT_UPDATE;
  OK(evenstep_battle_listen(s, module, &options));
  FAILS(STATE, evenstep_battle_listen(s, module, NULL));
  OK(evenstep_program_release(module));
  return connected(s);
}

static evenstep_battle seated(evenstep_session s, int32_t place) {
  evenstep_event event = await(s, EVENSTEP_EVENT_BATTLE);
  evenstep_battle_info info = EVENSTEP_INIT(evenstep_battle_info);
  OK(evenstep_battle_get_info(event.battle, &info));
  CHECK(info.place == place && info.players == 3 && info.tick_rate == 30 && info.seat == event.seat && info.seat != 0 && info.data.size > 0);
  return event.battle;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  evenstep_session player = outdated_player(argv[1]), s = create(local_server());
  evenstep_join_options town = EVENSTEP_INIT(evenstep_join_options);
  evenstep_type watch = type_of(0x03000101, 0, 0);
  evenstep_task task;
  evenstep_program builtin;
  OK(evenstep_program_builtin(&builtin)), OK(evenstep_battle_listen(s, builtin, NULL)), OK(evenstep_world_watch(s));
  town.kind = "town";
  OK(evenstep_join(connected(s), &town, &task));
  evenstep_event world = await(s, EVENSTEP_EVENT_WORLD);
  look_around(s, world.value);
  puts("ready"), fflush(stdout);

  /* The match waits for the player's first frame. */
  evenstep_battle played = seated(player, 2);
  OK(evenstep_call(world.seat, &watch, NULL, 0, 0, &task));
  evenstep_battle watched = seated(s, -1);
  FAILS(STATE, evenstep_battle_command(watched, 1, NULL, 0, NULL));
  evenstep_frame a = EVENSTEP_INIT(evenstep_frame), b = a;
  while (a.phase != EVENSTEP_OVER || b.phase != EVENSTEP_OVER) {
    pause_briefly(), OK(evenstep_battle_frame(played, &a)), OK(evenstep_battle_frame(watched, &b));
    /* Whether this player ever guesses wrong depends on timing. */
    CHECK((a.mispredicted.size > 0) == (a.corrected.size > 0));
  }
  CHECK(a.current.size == b.current.size && memcmp(a.current.data, b.current.data, a.current.size) == 0);
  evenstep_battle_stats stats = EVENSTEP_INIT(evenstep_battle_stats);
  OK(evenstep_battle_get_stats(played, &stats));
  printf("hash %016" PRIx64 " after %" PRIu64 " ticks\n", stats.hash, stats.hash_ticks);
  OK(evenstep_session_close(s)), OK(evenstep_session_close(player));
  FAILS(HANDLE, evenstep_battle_release(watched));
  return 0;
}
