/* As much of protobuf as the suite's schema needs: the library leaves bodies to its user. */
#include <stdint.h>
#include <string.h>

typedef struct body {
  uint32_t key, n;
  const char *text;
  int size;
} body;

static char *put(char *at, int tag, uint64_t value) {
  for (*at++ = (char)tag; value >= 0x80; value >>= 7) *at++ = (char)(value | 0x80);
  *at++ = (char)value;
  return at;
}

static size_t encode(char *to, long key, long n, const char *text) {
  size_t size = strlen(text);
  char *at = put(put(put(to, 1 << 3, (uint64_t)key), 2 << 3, (uint64_t)n), 3 << 3 | 2, size);
  memcpy(at, text, size);
  return (size_t)(at - to) + size;
}

static uint64_t get(const char **at, const char *end) {
  uint64_t value = 0;
  for (int shift = 0; *at < end && shift < 64; shift += 7) {
    uint8_t byte = (uint8_t)*(*at)++;
    value |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

static body decode(const char *at, size_t size) {
  body b = {0, 0, "", 0};
  for (const char *end = at + size; at < end;) {
    uint64_t tag = get(&at, end), form = tag & 7;
    uint64_t value = form == 1 ? 8 : form == 5 ? 4 : get(&at, end); /* a number, or a length */
    if (form != 0 && value > (uint64_t)(end - at)) break;
    if (tag == 1 << 3) b.key = (uint32_t)value;
    if (tag == 2 << 3) b.n = (uint32_t)value;
    if (tag == (3 << 3 | 2)) b.text = at, b.size = (int)value;
    if (form != 0) at += value;
  }
  return b;
}
