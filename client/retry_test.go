package client_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func TestARefusalsPauseIsWaitedOutWithJitterBeforeAnyEndpoint(t *testing.T) {
	for hint, least := range map[string]time.Duration{"8000": 8 * time.Second, "999999999999": time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			logins := make(chan time.Time, 10)
			srv := evenstep.NewServer(evenstep.Config{
				Logger: slog.New(slog.DiscardHandler),
				Auth: evenstep.AuthFunc(func(context.Context, evenstep.Login) (evenstep.Identity, error) {
					if logins <- time.Now(); len(logins) < cap(logins) {
						return evenstep.Identity{}, wire.ErrServerFull.With("retry_ms", hint)
					}
					return evenstep.Identity{UserID: "ann"}, nil
				}),
			})
			network := netsim.New(1)
			ln, served := network.Listen(), make(chan error)
			go func() { served <- srv.Serve(t.Context(), ln) }()
			t.Cleanup(func() { must(t, <-served) })
			r := &rig{t, srv, network.Link(netsim.Profile{RTT: rtt})}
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
