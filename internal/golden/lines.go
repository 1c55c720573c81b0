package golden

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// lines reads a file in which each line is a name, a tab and a value.
func lines(t testing.TB, file string) map[string][]string {
	t.Helper()
	values := map[string][]string{}
	for line := range strings.Lines(read(t, file)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		values[name] = append(values[name], value)
	}
	return values
}

func addLine(t testing.TB, file, name, value string) {
	t.Helper()
	if *update {
		extend(t, file, name+"\t"+value+"\n")
	} else {
		t.Errorf("testdata/%s lacks %q as it is written now; add it with -update:\n%s", file, name, value)
	}
}

// Packets holds today's bytes of each name to those in a file, so whatever reads
// the one reads the other.
func Packets(t testing.TB, file string, now map[string][]byte) {
	t.Helper()
	old := lines(t, file)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if got := hex.EncodeToString(now[name]); old[name] == nil {
			addLine(t, file, name, got)
		} else if got != old[name][0] {
			t.Errorf("%q has changed; %s\n got %s\nwant %s", name, rule, got, old[name][0])
		}
		delete(old, name)
	}
	for name := range old {
		t.Errorf("%q is gone; %s", name, rule)
	}
}

// Types are those of messages in JSON, by name.
type Types map[string]reflect.Type

// Call adds the request and the answer of a method.
func Call[Req, Rsp any](types Types, method string) {
	types[method+" request"], types[method+" answer"] = reflect.TypeFor[Req](), reflect.TypeFor[Rsp]()
}

// Messages checks that each message in a file, read into today's type and written
// again, keeps every value. The file must also have each type as it is today,
// with every field set, so a new field takes a new line.
func Messages(t testing.TB, file string, types Types) {
	t.Helper()
	old := lines(t, file)
	for name, messages := range old {
		if types[name] == nil {
			t.Errorf("%q is gone; %s", name, rule)
			continue
		}
		for _, message := range messages {
			value := reflect.New(types[name])
			err := json.Unmarshal([]byte(message), value.Interface())
			if again := encode(t, value); err != nil || !covers(tree(t, again), tree(t, message)) {
				t.Errorf("%q is no longer read whole (%v); %s\n got %s\nwant %s", name, err, rule, again, message)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		value := reflect.New(types[name])
		fill(value.Elem(), name, 0)
		if now := encode(t, value); !slices.Contains(old[name], now) {
			addLine(t, file, name, now)
		}
	}
}

func encode(t testing.TB, value reflect.Value) string {
	t.Helper()
	text, err := json.Marshal(value.Interface())
	check(t, err)
	return string(text)
}

func tree(t testing.TB, text string) (root any) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	check(t, d.Decode(&root))
	return root
}

// covers allows got to have more fields than want.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		for name, value := range want {
			ok = ok && covers(got[name], value)
		}
		return ok
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, covers)
	}
	return got == want
}
