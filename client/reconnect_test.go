package client_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

// refusing serves a game that refuses its first logins, and notes when each came.
func refusing(t *testing.T, times int, reason error) (*rig, chan time.Time) {
	logins := make(chan time.Time, times+1)
	srv := evenstep.NewServer(evenstep.Config{
		Logger: slog.New(slog.DiscardHandler),
		Auth: evenstep.AuthFunc(func(context.Context, evenstep.Login) (evenstep.Identity, error) {
			if logins <- time.Now(); len(logins) <= times {
				return evenstep.Identity{}, reason
			}
			return evenstep.Identity{UserID: "ann"}, nil
		}),
	})
	return serve(t, srv), logins
}

func TestARefusalsPauseIsWaitedOutWithJitterBeforeAnyEndpoint(t *testing.T) {
	for hint, least := range map[string]time.Duration{"8000": 8 * time.Second, "999999999999": time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			r, logins := refusing(t, 9, wire.ErrServerFull.With("retry_ms", hint))
			r.connect(client.Config{Fallbacks: []string{"other.test:7470"}})

			pauses := make(map[time.Duration]bool)
			for last := <-logins; len(logins) > 0; {
				next := <-logins
				pause := next.Sub(last)
				if pauses[pause], last = true, next; pause < least || pause > least+least/4+3*rtt {
					t.Errorf("asked for %s ms, the client paused for %v", hint, pause)
				}
			}
			if len(pauses) < 5 {
				t.Errorf("only %d different pauses", len(pauses))
			}
		})
	}
}

func TestTheGameHearsOfEachRefusalAndAnEarlierWakeShortensNoPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, logins := refusing(t, 3, wire.ErrMaintenance.With("retry_ms", 8000))
		var pauses []time.Duration
		c := r.client(client.Config{OnRetry: func(reason error, pause time.Duration) {
			if pauses = append(pauses, pause); !errors.Is(reason, wire.ErrMaintenance) {
				t.Errorf("the reason is %v", reason)
			}
		}})
		c.Wake()
		must(t, c.Connect(t.Context()))
		synctest.Wait()
		if len(pauses) != 3 {
			t.Fatalf("three refusals were told as %v", pauses)
		}
		last := <-logins
		for _, told := range pauses {
			next := <-logins
			if took := next.Sub(last); told < 8*time.Second || took < told || took > told+3*rtt {
				t.Errorf("a pause of %v was told as %v", took, told)
			}
			last = next
		}
	})
}

func TestRetriesDoNotPileUpBehindABlockedCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := refusing(t, 9, wire.ErrMaintenance)
		release, told := make(chan struct{}), 0
		c := r.client(client.Config{OnRetry: func(error, time.Duration) {
			<-release
			told++
		}})
		must(t, c.Connect(t.Context()))
		close(release)
		synctest.Wait()
		if told != 2 {
			t.Errorf("OnRetry ran %d times, want once for the first and once for the rest", told)
		}
	})
}
