package logsample

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFloodIsSampledAndHidesNoOtherMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := New(slog.New(slog.NewTextHandler(&out, nil)))
		for range 1000 {
			log.Sample(slog.LevelWarn, "flood")
		}
		log.Sample(slog.LevelWarn, "rare")
		for range 2 {
			time.Sleep(time.Second)
			log.Sample(slog.LevelWarn, "flood")
		}
		for text, want := range map[string]int{"msg=flood": 12, "msg=rare": 1, "skipped=": 1, "skipped=990": 1} {
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%q appears %d times, want %d", text, got, want)
			}
		}
	})
}
