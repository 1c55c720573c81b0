/* Joins a world, walks up to whoever is nearest, fights them and prints the
 * final hash. It speaks the demo's protocol.
 *
 *   evenstep build ./examples/demo/fight --target c -o lib --c-out lib/fight.h
 *   cc sdk/c/examples/brawler.c -Ilib -Llib -levenstep -lm -o brawler
 *   LD_LIBRARY_PATH=lib ./brawler 127.0.0.1:7470 town
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "evenstep.h"
#include "fight.h"

enum { FIGHT_START = 0x03000101, DO_ATTACK = 1, STICK_DIRECTIONS = 32, MAX_IN_VIEW = 512, FRAME_MS = 16 };

static evenstep_session session;
static evenstep_seat world;
static evenstep_battle battle;
static int64_t now_us, next_move_us;

static void die(const evenstep_error *error) {
  fprintf(stderr, "brawler: %s\n", error->message.data);
  exit(1);
}

static void must(evenstep_status status) {
  evenstep_error error;
  if (status != EVENSTEP_OK && evenstep_last_error(&error) == EVENSTEP_OK) die(&error);
}

static void challenge(uint64_t target) {
  /* The protobuf message {1: target}. A real game would use nanopb or its like. */
  uint8_t body[11] = {0x08};
  size_t size = 1;
  for (; target >= 0x80; target >>= 7) body[size++] = (uint8_t)(target | 0x80);
  body[size++] = (uint8_t)target;
  evenstep_type type = EVENSTEP_INIT(evenstep_type);
  type.id = FIGHT_START;
  evenstep_task task;
  must(evenstep_call(world, &type, body, size, 0, &task));
}

static void roam(void) {
  static evenstep_entity all[MAX_IN_VIEW];
  evenstep_entity self = EVENSTEP_INIT(evenstep_entity);
  const evenstep_entity *nearest = NULL;
  double least = INFINITY;
  size_t count;
  if (now_us < next_move_us || evenstep_world_entity(session, 0, &self) != EVENSTEP_OK) return;
  next_move_us = now_us + 600000;
  all[0].size = sizeof all[0];
  must(evenstep_world_entities(session, all, MAX_IN_VIEW, &count));
  for (size_t i = 0; i < count; i++) {
    double distance = hypot(all[i].at.x - self.at.x, all[i].at.y - self.at.y);
    if (distance < least && !(all[i].flags & (EVENSTEP_ENTITY_SELF | EVENSTEP_ENTITY_BUSY))) {
      least = distance;
      nearest = &all[i];
    }
  }
  if (least < 2) {
    printf("challenging %" PRIu64 " at %.1f, %.1f\n", nearest->id, self.at.x, self.at.y);
    challenge(nearest->id);
  } else if (nearest && evenstep_world_walk_to(session, &nearest->at) == EVENSTEP_OK) {
    printf("walking from %.1f, %.1f\n", self.at.x, self.at.y);
  }
}

static void play(const fight_Arena *arena, const fight_Fighter *me) {
  static int32_t struck_at;
  double least = INFINITY, heading = 0;
  for (uint32_t i = 0; i < arena->fighters.count; i++) {
    const fight_Fighter *foe = &arena->fighters.items[i];
    double dx = fight_number(foe->position.x - me->position.x), dy = fight_number(foe->position.y - me->position.y);
    if (foe->present && foe->health > 0 && foe->team != me->team && hypot(dx, dy) < least) {
      least = hypot(dx, dy);
      heading = atan2(dy, dx) / 6.283185307179586 + 1;
    }
  }
  fight_Input input = {.stick = (uint8_t)(1 + lround(heading * STICK_DIRECTIONS) % STICK_DIRECTIONS)};
  uint8_t held[FIGHT_INPUT_SIZE];
  fight_encode_input(&input, held);
  must(evenstep_battle_set_held(battle, held, sizeof held));
  if (least < 1.5 && arena->tick >= struck_at + 8 && evenstep_battle_command(battle, DO_ATTACK, NULL, 0, NULL) == EVENSTEP_OK) {
    struck_at = arena->tick;
  }
}

/* Returns whether the battle goes on. */
static int fight(void) {
  static uint8_t memory[1 << 16];
  static uint64_t seconds;
  static int hits;
  evenstep_frame frame = EVENSTEP_INIT(evenstep_frame);
  evenstep_battle_info info = EVENSTEP_INIT(evenstep_battle_info);
  fight_Arena arena;
  must(evenstep_battle_get_info(battle, &info));
  must(evenstep_battle_frame(battle, &frame));
  if (info.layout != FIGHT_LAYOUT || fight_decode_state(&arena, frame.current.data, frame.current.size, memory, sizeof memory) != FIGHT_OK) {
    fputs("brawler: the state does not decode; generate fight.h again\n", stderr);
    exit(1);
  }
  for (size_t i = 0; i < frame.event_count; i++) {
    hits += frame.events[i].kind == FIGHT_EVENT_HIT && frame.events[i].status == EVENSTEP_CONFIRMED;
  }
  if (frame.phase == EVENSTEP_PLAYING && info.place >= 0) play(&arena, &arena.fighters.items[info.place]);
  if (frame.tick / info.tick_rate > seconds) printf("second %" PRIu64 ": %d hits\n", ++seconds, hits);
  return frame.phase != EVENSTEP_OVER;
}

static int report(void) {
  evenstep_outcome outcome = EVENSTEP_INIT(evenstep_outcome);
  evenstep_battle_stats stats = EVENSTEP_INIT(evenstep_battle_stats);
  fight_event result;
  must(evenstep_battle_outcome(battle, &outcome));
  must(evenstep_battle_get_stats(battle, &stats));
  if (outcome.ending != EVENSTEP_ENDING_FINISHED ||
      fight_decode_event(&result, outcome.result.kind, outcome.result.data.data, outcome.result.data.size, NULL, 0) != FIGHT_OK) {
    fprintf(stderr, "brawler: the match has no result; its ending is %" PRIu32 "\n", outcome.ending);
    return 1;
  }
  printf("winner %d, rollbacks %" PRIu64 ", commands %" PRIu64 "\n", result.as.result.winner, stats.rollbacks, stats.commands_run);
  printf("hash %016" PRIx64 " after %" PRIu64 " ticks\n", stats.hash, stats.hash_ticks);
  return stats.hash != outcome.hash;
}

static void handle(const evenstep_event *event, const char *kind) {
  static const char *const states[] = {"idle", "connecting", "connected", "resuming", "closed"};
  static evenstep_task joining;
  evenstep_join_options options = EVENSTEP_INIT(evenstep_join_options);
  switch (event->kind) {
  case EVENSTEP_EVENT_STATE:
    puts(states[event->value]);
    if (event->value == EVENSTEP_CLOSED) die(&event->error);
    options.kind = kind;
    if (event->value == EVENSTEP_CONNECTED && !joining) must(evenstep_join(session, &options, &joining));
    break;
  case EVENSTEP_EVENT_DONE:
    if (event->error.status != EVENSTEP_OK && event->task == joining) die(&event->error);
    if (event->error.status != EVENSTEP_OK) printf("refused: %s\n", event->error.key.data);
    break;
  case EVENSTEP_EVENT_WORLD:
    world = event->seat;
    break;
  case EVENSTEP_EVENT_BATTLE:
    if (event->error.status != EVENSTEP_OK) die(&event->error);
    battle = event->battle;
    break;
  }
}

int main(int argc, char **argv) {
  if (argc < 3 || evenstep_abi_version() >> 16 != EVENSTEP_ABI_VERSION >> 16) {
    fputs("usage: brawler URL WORLD [SCHEMA_VERSION], with the library of its header\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  evenstep_config config = EVENSTEP_INIT(evenstep_config);
  config.url = argv[1];
  config.version = argc > 3 ? (uint32_t)atoi(argv[3]) : 0;
  evenstep_program program;
  must(evenstep_session_new(&config, &session));
  must(evenstep_program_builtin(&program));
  must(evenstep_battle_listen(session, program, NULL));
  must(evenstep_world_watch(session));
  must(evenstep_session_connect(session, 30000));

  for (int going = 1; going;) {
    /* A game with a display waits for that instead, and polls with 0. */
    evenstep_event event = EVENSTEP_INIT(evenstep_event);
    for (must(evenstep_poll(session, FRAME_MS, &event)); event.kind != EVENSTEP_EVENT_NONE; must(evenstep_poll(session, 0, &event))) {
      handle(&event, argv[2]);
    }
    evenstep_session_info info = EVENSTEP_INIT(evenstep_session_info);
    must(evenstep_session_get_info(session, &info));
    now_us = info.server_time_us;
    if (battle) {
      going = fight();
    } else if (world) {
      roam();
    }
  }
  int failed = report();
  must(evenstep_session_close(session));
  must(evenstep_program_release(program));
  return failed;
}
