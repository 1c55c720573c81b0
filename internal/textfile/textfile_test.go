package textfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAByteOrderMarkIsFollowedAndDropped(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "é": "é", "\xff": "\xff", "\uFEFFé\r\n": "é\r\n", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); string(got) != want || got == nil || err != nil {
			t.Errorf("%q is read as %q, %v", saved, got, err)
		}
	}
}
