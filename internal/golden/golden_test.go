package golden

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

type witness struct {
	testing.TB
	said string
}

func (w *witness) Errorf(format string, args ...any) { w.said += fmt.Sprintf(format, args...) }

func updating(t *testing.T) {
	t.Chdir(t.TempDir())
	before := *update
	t.Cleanup(func() { *update = before })
	*update = true
}

func TestUpdateNeverChangesWhatIsThere(t *testing.T) {
	updating(t)
	for _, text := range []string{"old", "new"} {
		if got := File(t, "file", func() []byte { return []byte(text) }); string(got) != "old" {
			t.Errorf("the file has %q", got)
		}
	}
	Packets(t, "packets", map[string][]byte{"a": {1}, "b": {2}})
	w := &witness{TB: t}
	Packets(w, "packets", map[string][]byte{"a": {9}, "c": {3}})
	if got, _ := os.ReadFile("testdata/packets"); string(got) != "a\t01\nb\t02\nc\t03\n" {
		t.Errorf("the file has %q", got)
	}
	if !strings.Contains(w.said, `"a" has changed`) || !strings.Contains(w.said, `"b" is gone`) {
		t.Errorf("it said %q", w.said)
	}
}

func TestAMessageMayOnlyGrow(t *testing.T) {
	updating(t)
	Messages(t, "messages", Types{"m": reflect.TypeFor[struct{ List []struct{ N uint64 } }]()})
	*update = false
	for _, c := range []struct {
		now    any
		broken bool
	}{
		{struct{ List []struct{ N, Added uint64 } }{}, false},
		{struct{ List []struct{ Renamed uint64 } }{}, true},
		{struct{ List []struct{ N float64 } }{}, true},
		{struct{ List []struct{ N uint32 } }{}, true},
	} {
		w := &witness{TB: t}
		Messages(w, "messages", Types{"m": reflect.TypeOf(c.now)})
		if strings.Contains(w.said, "no longer read whole") != c.broken || !strings.Contains(w.said, "add it with -update") {
			t.Errorf("%T: it said %q", c.now, w.said)
		}
	}
}
