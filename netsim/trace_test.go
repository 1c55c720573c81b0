package netsim_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/netsim"
)

func TestATracePacesRepeatsAndSavesNothingUp(t *testing.T) {
	for _, text := range []string{"10\n10\n40\n", "\uFEFF10\r\n\r\n 10\t\r\n40", "10\r10\r40\r\r"} {
		trace, err := netsim.ReadTrace(strings.NewReader(text))
		must(t, err)
		onRig(t, netsim.Profile{DownTrace: trace}, func(t *testing.T, r *rig) {
			start := time.Now()
			for _, step := range []struct {
				idle time.Duration
				size int
				done time.Duration
			}{
				{0, 2999, 10 * ms},
				{0, 1, 10 * ms},
				{0, 1, 40 * ms},
				{0, 1500, 50 * ms},
				{350 * ms, 1500, 400 * ms},
				{1 * ms, 3001, 440 * ms},
			} {
				time.Sleep(step.idle)
				transfer(t, r.server, r.client, step.size)
				wantElapsed(t, start, step.done)
			}
		})
	}
}

func TestABadTraceIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "empty",
		"0\n0\n":           "line 2: it ends at 0 ms",
		"1\r\n\r\n2.5\r\n": `line 3: "2.5" is not a time`,
		"-1\n":             `line 1: "-1" is not a time`,
		"5\n4\n":           "line 2: 4 comes after 5",
		"1700000000000\n":  "line 1: 1700000000000 ms is over 49 days",
		"\xFF\xFE1\x00":    "UTF-16",
	} {
		path := filepath.Join(t.TempDir(), "lift.up")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := netsim.LoadTrace(path)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want the file's name and %q", text, err, want)
		}
	}
}

func TestRecordedTracesCarryWhatTheyRecorded(t *testing.T) {
	const dir = "../../shared/data/traces"
	paths, err := filepath.Glob(dir + "/*.[ud][po]*")
	must(t, err)
	if len(paths) == 0 {
		t.Skipf("no recorded traces in %s", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			trace, err := netsim.LoadTrace(path)
			must(t, err)
			text, err := os.ReadFile(path)
			must(t, err)
			lines := strings.Fields(string(text))
			lines = lines[:min(len(lines), 5000)]
			end, err := strconv.Atoi(lines[len(lines)-1])
			must(t, err)
			onRig(t, netsim.Profile{UpTrace: trace}, func(t *testing.T, r *rig) {
				start := time.Now()
				transfer(t, r.client, r.server, 1500*len(lines))
				wantElapsed(t, start, time.Duration(end)*ms)
			})
		})
	}
}

func TestAnEndlessTraceIsRefused(t *testing.T) {
	if _, err := netsim.ReadTrace(rand.NewChaCha8([32]byte{})); err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Fatalf("got %v", err)
	}
}

func FuzzReadTrace(f *testing.F) {
	for _, seed := range []string{"0\n5\n5\n10\n", "\uFEFF 1\r\n2\r", "4294967295", "5\n4", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := netsim.ReadTrace(strings.NewReader(text))
		if err != nil {
			return
		}
		// Whatever is accepted carries data.
		onRig(t, netsim.Profile{UpTrace: trace}, func(t *testing.T, r *rig) { transfer(t, r.client, r.server, 5000) })
	})
}
