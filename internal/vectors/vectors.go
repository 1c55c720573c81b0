// Package vectors gives tests the golden vectors that every client shares.
package vectors

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Hex is bytes that JSON holds in hexadecimal.
type Hex []byte

// UnmarshalText decodes text.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// Load returns one section of testdata/vectors.json.
func Load[T any](t testing.TB, section string) []T {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(self), "../../testdata/vectors.json"))
	if err != nil {
		t.Fatal(err)
	}
	var sections map[string]json.RawMessage
	var cases []T
	if err = json.Unmarshal(text, &sections); err == nil {
		err = json.Unmarshal(sections[section], &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("section %q has %d vectors: %v", section, len(cases), err)
	}
	return cases
}
