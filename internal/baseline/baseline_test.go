package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARecordFollowsOnlyAsFarAsTheModeAllows(t *testing.T) {
	const record = "a\r\nb\r\n"
	for _, c := range []struct {
		mode               Mode
		facts, said, after string
	}{
		{Check, "b a b", "", record},
		{Check, "a b c", "`make lock`:\n\tnew: c", record},
		{Check, "a c", "gone: b", record},
		{Record, "c b a", "", "a\nb\nc\n"},
		{Record, "a c", "gone: b", record},
		{Accept, "a c", "", "a\nc\n"},
		{Accept, "", "nothing was found", record},
		{"misspelt", "a b c", "new: c", record},
	} {
		file := filepath.Join(t.TempDir(), "facts.txt")
		if err := os.WriteFile(file, []byte(record), 0o644); err != nil {
			t.Fatal(err)
		}
		err := c.mode.Hold(file, strings.Fields(c.facts))
		after, _ := os.ReadFile(file)
		if (err == nil) != (c.said == "") || err != nil && !strings.Contains(err.Error(), c.said) || string(after) != c.after {
			t.Errorf("%+v: the error is %v and the record %q", c, err, after)
		}
	}
}

func TestAMissingRecordFails(t *testing.T) {
	if Check.Hold(filepath.Join(t.TempDir(), "facts.txt"), []string{"a"}) == nil {
		t.Error("it passed")
	}
}
