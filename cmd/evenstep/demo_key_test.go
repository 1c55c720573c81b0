package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Files of format 1 must load for ever.
const guestKeyFormat1 = `{"version":1,"key":"MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=","crc32":2002367758}`

func TestTheGuestKeyIsMadeOnceAndKeptPrivate(t *testing.T) {
	dir := t.TempDir()
	first, err := loadGuestKey(dir)
	if err != nil {
		t.Fatal(err)
	}
	// As a second process would that had found no file a moment earlier.
	if err := createGuestKey(filepath.Join(dir, guestKeyName)); err != nil {
		t.Fatal(err)
	}
	if second, err := loadGuestKey(dir); err != nil || !bytes.Equal(first, second) {
		t.Errorf("the key changed: %v", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		t.Fatalf("the folder holds %v, %v", entries, err)
	}
	if info, err := entries[0].Info(); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestAGuestKeyFileIsReadOrRefusedButNeverReplaced(t *testing.T) {
	for content, want := range map[string]string{
		guestKeyFormat1:      "",
		"":                   "is damaged",
		"{}":                 "is damaged",
		guestKeyFormat1[:40]: "is damaged",
		strings.Replace(guestKeyFormat1, "MDEy", "MDEz", 1): "is damaged",
		"\uFEFF" + guestKeyFormat1 + "\r\n":                 "",
		`{"version":2,"key":[{}]}`:                          "has format 2",
	} {
		path := filepath.Join(t.TempDir(), guestKeyName)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		key, err := loadGuestKey(filepath.Dir(path))
		if want == "" && string(key) != "0123456789abcdef0123456789abcdef" || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: key %q, %v", content, key, err)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%q became %q", content, after)
		}
	}
}
