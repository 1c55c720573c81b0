package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/baseline"
)

const header = `#include <stdint.h>
#define EVENSTEP_ABI_VERSION 0x00010001u
typedef uint64_t handle; /* never 0; */
enum { A = 1, B = -2 };
typedef struct point { double x, y; } point;
typedef struct config {
  uint32_t size;
  uint32_t reserved;
  const char *url, *token;
} config;
EVENSTEP_API int32_t open(const config *with, handle *out);
`

func TestTheHeaderMayOnlyGrow(t *testing.T) {
	for _, c := range []struct{ from, to, said string }{
		{"0x00010001", "0x00010002", ""},
		{"B = -2", "B = -2, C = 3", ""},
		{"*token;", "*token; uint64_t more;", ""},
		{"reserved", "flags", ""},
		{"*with", "*options", ""},
		{"out);", "out); EVENSTEP_API int32_t stop(void);", ""},
		{"0x00010001", "0x00020001", "gone: EVENSTEP_ABI_VERSION serves 1.0"},
		{"uint64_t handle", "uint32_t handle", "gone: handle is uint64_t"},
		{"-2", "-3", "gone: B = -2"},
		{"x, y", "x, y, z", "gone: point ends after 2 fields"},
		{"*url, *token", "*token, *url", "gone: config field 02 is named url"},
		{"*token", "token", "gone: config field 03 is const char*"},
		{"uint32_t reserved", "uint64_t reserved", "gone: config field 01 is uint32_t"},
		{"*out", "*out, int32_t flags", "gone: open(const config *, handle *) int32_t"},
		{"B = -2", "B", "cannot read"},
		{"typedef struct point", "#pragma pack(1)\ntypedef struct point", "cannot read"},
	} {
		file := filepath.Join(t.TempDir(), "c.txt")
		record := func(header string) error {
			facts, err := headerFacts(header)
			if err != nil {
				return err
			}
			return baseline.Record.Hold(file, facts)
		}
		if err := record(header); err != nil {
			t.Fatal(err)
		}
		err := record(strings.Replace(header, c.from, c.to, 1))
		if (err == nil) != (c.said == "") || err != nil && !strings.Contains(err.Error(), c.said) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
