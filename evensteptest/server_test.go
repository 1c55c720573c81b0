package evensteptest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/netsim"
)

func TestEachClientHasALinkOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := evensteptest.Serve(t, newGame())
		inALift := server.Connect(evensteptest.ClientOptions{})
		atHome := server.Connect(evensteptest.ClientOptions{Config: client.Config{URL: "ws://game.test"}})
		inALift.Link.Silence(netsim.Both)
		time.Sleep(time.Minute)
		if inALift.State() != client.Resuming || atHome.State() != client.Connected {
			t.Errorf("the silenced client is %v, and the other %v", inALift.State(), atHome.State())
		}
	})
}

type failuresT struct {
	exampleT
	failures []string
}

func (t *failuresT) Errorf(format string, args ...any) {
	t.failures = append(t.failures, fmt.Sprintf(format, args...))
}

func TestAServerThatCannotStartFailsTheTest(t *testing.T) {
	inner := new(failuresT)
	evensteptest.Serve(inner, evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests([]byte("short"))}))
	inner.end()
	if len(inner.failures) != 1 || !strings.Contains(inner.failures[0], "key 1 of Guests") {
		t.Errorf("failures %q", inner.failures)
	}
}
